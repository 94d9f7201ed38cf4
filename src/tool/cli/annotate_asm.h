/* prof annotate --asm: a function's sampled instructions, each with its neighbours. */
#ifndef PROF_CLI_ANNOTATE_ASM_H
#define PROF_CLI_ANNOTATE_ASM_H

#include "command/command.h"

#include <stdio.h>

/* Returns an exit status, having said why. */
int annotate_instructions(FILE *out, const struct invocation *invocation,
                          const prof_profile *profile, const struct prof_function *function);

#endif
