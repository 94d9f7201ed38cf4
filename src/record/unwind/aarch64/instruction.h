/* The few A64 instructions that matter to a walk. Safe in a signal handler. */
#ifndef PROF_UNWIND_AARCH64_INSTRUCTION_H
#define PROF_UNWIND_AARCH64_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t instruction;

#define SYSTEM_CALL 0xd4000001U /* svc #0 */

static inline instruction instruction_at(const uint8_t *code)
{
    instruction word;
    __builtin_memcpy(&word, code, sizeof word);
    return word;
}

static inline unsigned bits_of(instruction word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline int signed_bits_of(instruction word, unsigned lowest, unsigned count)
{
    unsigned sign = 1U << (count - 1);
    return (int)(bits_of(word, lowest, count) ^ sign) - (int)sign;
}

/* The register that most instructions write, and the one that they start from. */
static inline unsigned target_register(instruction word)
{
    return bits_of(word, 0, 5);
}

static inline unsigned base_register(instruction word)
{
    return bits_of(word, 5, 5);
}

/* b */
static inline bool is_direct_jump(instruction word)
{
    return (word & 0xfc000000) == 0x14000000;
}

/* bl */
static inline bool is_direct_call(instruction word)
{
    return (word & 0xfc000000) == 0x94000000;
}

/* tbz, tbnz */
static inline bool is_bit_test_jump(instruction word)
{
    return (word & 0x7e000000) == 0x36000000;
}

/* Those, and b.cond, cbz and cbnz. */
static inline bool is_conditional_jump(instruction word)
{
    return is_bit_test_jump(word) || (word & 0xff000000) == 0x54000000 ||
           (word & 0x7e000000) == 0x34000000;
}

/* Of a direct or conditional jump, or a direct call, at `address`. */
static inline uintptr_t destination_of(instruction word, uintptr_t address)
{
    intptr_t distance = signed_bits_of(word, 0, 26);
    if (is_conditional_jump(word)) {
        distance = signed_bits_of(word, 5, is_bit_test_jump(word) ? 14 : 19);
    }
    return address + (uintptr_t)distance * sizeof word;
}

/* br, blr, ret, and their forms that authenticate. */
static inline bool is_branch_to_register(instruction word)
{
    return (word & 0xfe9f0000) == 0xd61f0000;
}

static inline bool is_indirect_call(instruction word)
{
    return is_branch_to_register(word) && bits_of(word, 21, 2) == 1;
}

/* ret, retaa, retab */
static inline bool is_return(instruction word)
{
    return word == 0xd65f03c0 || word == 0xd65f0bff || word == 0xd65f0fff;
}

/* A 64-bit add or sub of a constant. A mov to or from sp is one of these. */
static inline bool adds_constant(instruction word)
{
    return (word & 0xbf800000) == 0x91000000;
}

static inline int added_constant(instruction word)
{
    int amount = (int)(bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1));
    return bits_of(word, 30, 1) ? -amount : amount;
}

/* Besides adding a constant, only these take register 31 as sp and not as zero. */
static inline bool may_write_sp(instruction word)
{
    bool adds_register = (word & 0x3fe00000) == 0x0b200000;
    bool masks = (word & 0x1f800000) == 0x12000000 && bits_of(word, 29, 2) != 3;
    bool adds_vector_lengths = (word & 0xffa0f800) == 0x04205000;
    return adds_register || masks || adds_vector_lengths;
}

#endif
