#include "unwind/signing_marks.h"

#include <string.h>

enum {
    CFA_NOP = 0x00,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_OFFSET = 0x80,
    CFA_SHORT_FORM_MASK = 0xc0,
    LEB_CONTINUES = 0x80,
    LEB_BITS = 7,
};

/* The mark's byte may also be part of an operand, so these say how far each operation reaches. A
 * digit is that many bytes, n a LEB128 number, and b a block that starts with its size. */
static const char *const operands[] = {
    [0x01] = "4",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",
    [0x07] = "n",  [0x08] = "n",  [0x09] = "nn", [0x0c] = "nn", [0x0d] = "n",  [0x0e] = "n",
    [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn", [0x12] = "nn", [0x13] = "n",  [0x14] = "nn",
    [0x15] = "nn", [0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn",
};

static uint8_t byte_at(const struct unwind_data *data, uintptr_t address)
{
    uint8_t byte;
    return data->read(data->context, address, &byte, 1) ? byte : CFA_NOP;
}

static uint32_t take_number(const struct unwind_data *data, uintptr_t *address)
{
    uint64_t number = 0;
    uint8_t byte = LEB_CONTINUES;
    for (unsigned shift = 0; byte & LEB_CONTINUES && shift < 64; shift += LEB_BITS) {
        byte = byte_at(data, (*address)++);
        number |= (uint64_t)(byte % LEB_CONTINUES) << shift;
    }
    return (uint32_t)number;
}

static const char *operands_of(uint8_t operation)
{
    if ((operation & CFA_SHORT_FORM_MASK) == CFA_OFFSET) {
        return "n";
    }
    bool has_operands = operation < sizeof operands / sizeof *operands && operands[operation];
    return has_operands ? operands[operation] : "";
}

static uintptr_t next_instruction(const struct unwind_data *data, uintptr_t address)
{
    for (const char *kind = operands_of(byte_at(data, address++)); *kind; kind++) {
        if (*kind == 'n' || *kind == 'b') {
            uint32_t number = take_number(data, &address);
            address += *kind == 'b' ? number : 0;
        } else {
            address += (uintptr_t)(*kind - '0');
        }
    }
    return address;
}

void hide_signing_marks(struct unwind_program *program, const struct unwind_data *data,
                        uintptr_t address, uint64_t *word)
{
    uint8_t *bytes = (uint8_t *)word;
    if (address >= program->end || !memchr(bytes, CFA_NEGATE_RA_STATE, sizeof *word)) {
        return;
    }
    uintptr_t end = program->end - address < sizeof *word ? program->end : address + sizeof *word;
    uintptr_t at = program->resume <= address ? program->resume : program->start;
    for (; at < end; at = next_instruction(data, at)) {
        if (at <= address) {
            program->resume = at;
        }
        if (at >= address && bytes[at - address] == CFA_NEGATE_RA_STATE) {
            bytes[at - address] = CFA_NOP;
        }
    }
}
