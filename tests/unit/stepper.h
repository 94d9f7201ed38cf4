/* Single-steps the calling thread. Each CPU type has its own way, in a file of its own. */
#ifndef TESTS_UNIT_STEPPER_H
#define TESTS_UNIT_STEPPER_H

#include <signal.h>

/* From now on SIGUSR1 starts and stops the stepping, and `visit` runs before each instruction. */
void stepper_prepare(void (*visit)(const ucontext_t *context));

/* Installs a handler that returns to a trampoline within a module, as under a real kernel. */
void handle_with_trampoline_in_module(int number, void (*handler)(int));

#endif
