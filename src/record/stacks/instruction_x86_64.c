#include "stacks/instruction_x86_64.h"

#include <string.h>

enum { LONGEST_INSTRUCTION = 15, REX_WIDE = 8, REX_REG = 4, REX_INDEX = 2, REX_BASE = 1 };

/* What follows each opcode. `m` is a ModRM byte with its address. An immediate has 1 byte (b), 2
 * (w), 4 (d), 8 (q), 2 or 4 (z), or the operand's size (v); in capitals, it follows a ModRM byte.
 * `t` is like B or Z for a test, and else like m. `r` has a register in the opcode, `p` is a
 * prefix, and `x` is not for us. */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "xxxxxxxxxxxxxxxx"
                                     "rrrrrrrrrrrrrrrr"
                                     "xxxmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "qqqq....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZx.xxxbxx"
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "pxppx.tt......mm";

static const char two_byte_forms[] = "mmmmx.xxxxxxxm.x"
                                     "mmmmmmmmmmmmmmmm"
                                     "xxxxxxxxmmmmmmmm"
                                     "x.x.xxxxmxBxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmxxmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "xx.mBmxxxxxmBmmm"
                                     "mmmmmmmmmxBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmx";

static int32_t take_number(const uint8_t **at, unsigned size)
{
    int32_t number = 0;
    if (size == 1) {
        number = **at < 0x80 ? **at : **at - 0x100;
    } else if (size == sizeof number) {
        memcpy(&number, *at, sizeof number);
    }
    *at += size;
    return number;
}

/* The prefixes of vector instructions name a table: 1 is that after 0f, and 3 has immediates. */
static char take_vector_opcode(const uint8_t **at, uint8_t first)
{
    unsigned table = first == 0xc5 ? 1 : **at & 7U;
    *at += first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3;
    char form = two_byte_forms[*(*at)++];
    if (table == 1 && (form == 'B' || (form == '.' && first != 0x62))) {
        return form;
    }
    return table == 3 ? 'B' : 'm';
}

static char take_opcode(const uint8_t **at, uint16_t *opcode)
{
    uint8_t first = *(*at)++;
    *opcode = OPCODE_OTHER;
    if (first == 0xc4 || first == 0xc5 || first == 0x62) {
        return take_vector_opcode(at, first);
    }
    if (first != 0x0f) {
        *opcode = first;
        return one_byte_forms[first];
    }
    uint8_t second = *(*at)++;
    if (second == 0x38 || second == 0x3a) {
        ++*at;
    } else {
        *opcode = (uint16_t)(OPCODE_AFTER_0F | second);
    }
    return two_byte_forms[second];
}

static uint8_t register_of(unsigned bits, unsigned extension)
{
    return (uint8_t)((bits & 7) | (extension ? 8 : 0));
}

static void take_operands(const uint8_t **at, unsigned rex, struct instruction *instruction)
{
    unsigned byte = *(*at)++;
    unsigned mode = byte >> 6;
    instruction->reg = register_of(byte >> 3, rex & REX_REG);
    if (mode == 3) {
        instruction->direct = register_of(byte, rex & REX_BASE);
        return;
    }
    bool has_scale_byte = (byte & 7) == RSP;
    byte = has_scale_byte ? *(*at)++ : byte;
    bool has_index = has_scale_byte && register_of(byte >> 3, rex & REX_INDEX) != RSP;
    bool has_no_base = mode == 0 && (byte & 7) == RBP;
    if (has_no_base && !has_scale_byte) {
        instruction->base = RIP;
    } else if (!has_no_base && !has_index) {
        instruction->base = register_of(byte, rex & REX_BASE);
    }
    instruction->displacement = take_number(at, mode == 2 || has_no_base ? 4 : mode);
}

static unsigned immediate_size(char form, const struct instruction *instruction, bool is_short)
{
    unsigned usual = is_short && !instruction->is_wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'q':
        return 8;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return instruction->is_wide ? 8 : usual;
    case 't':
        if ((instruction->reg & 7) > 1) {
            return 0;
        }
        return instruction->opcode & 1 ? usual : 1;
    default:
        return 0;
    }
}

bool instruction_decode(const uint8_t code[INSTRUCTION_ROOM], struct instruction *instruction)
{
    const uint8_t *at = code;
    bool is_short = false;
    while (at < code + LONGEST_INSTRUCTION && one_byte_forms[*at] == 'p') {
        is_short |= *at++ == 0x66;
    }
    unsigned rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
    *instruction = (struct instruction){
        .is_wide = rex & REX_WIDE, .reg = NO_REGISTER, .direct = NO_REGISTER, .base = NO_REGISTER};
    char form = take_opcode(&at, &instruction->opcode);
    if (form == 'r') {
        instruction->direct = register_of(instruction->opcode, rex & REX_BASE);
        instruction->opcode &= 0xf8;
    } else if (strchr("mBZt", form)) {
        take_operands(&at, rex, instruction);
    }
    instruction->immediate = take_number(&at, immediate_size(form, instruction, is_short));
    instruction->size = (uint8_t)(at - code);
    return form != 'x' && form != 'p' && instruction->size <= LONGEST_INSTRUCTION;
}
