/* A module's instructions, from the installed objdump, or from the one that OBJDUMP names. */
#ifndef PROF_CLI_DISASSEMBLER_H
#define PROF_CLI_DISASSEMBLER_H

#include "command/command.h"

struct instruction {
    uint64_t address;
    char *text;
};

struct disassembly {
    struct instruction *instructions; /* in order of their addresses, in the pool */
    size_t count;
    size_t capacity;
};

/* From `start` to a little past `last`, within one function. Only a file with the module's build id
 * is used: the recorded one, or a copy in a --debug-dir. Returns an exit status, having said why.
 */
int disassemble(const struct invocation *invocation, const struct prof_module *module,
                uint64_t start, uint64_t last, struct disassembly *code);

#endif
