/* Takes an x86-64 instruction apart, as far as is needed to follow code and its stack pointer. */
#ifndef PROF_STACKS_INSTRUCTION_X86_64_H
#define PROF_STACKS_INSTRUCTION_X86_64_H

#include <stdbool.h>
#include <stdint.h>

enum {
    INSTRUCTION_ROOM = 32, /* what the decoder may read; no instruction has more than 15 bytes */
    OPCODE_AFTER_0F = 0x100,
    OPCODE_OTHER = 0x200, /* vector instructions, and those with a longer opcode */
    NO_REGISTER = 0xff,
};

/* Registers have the numbers of the encoding, not DWARF's. */
enum { RSP = 4, RBP = 5, RIP = 16 };

struct instruction {
    uint8_t size;
    uint16_t opcode;
    bool is_wide;
    uint8_t reg;    /* a register, part of the opcode, or NO_REGISTER */
    uint8_t direct; /* the other operand if it is a register, or NO_REGISTER */
    uint8_t base;   /* or if it is at `base + displacement` with no index */
    int32_t displacement;
    int32_t immediate; /* if it has one or four bytes */
};

/* Returns false for bytes that are no instruction of a user's program. */
bool instruction_decode(const uint8_t code[INSTRUCTION_ROOM], struct instruction *instruction);

#endif
