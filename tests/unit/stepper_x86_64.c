#include "unit/stepper.h"

#include <stddef.h>

enum { TRAP_FLAG = 0x100 };

static void (*visitor)(const ucontext_t *context);

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    visitor(context);
}

static void toggle(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= TRAP_FLAG;
}

void stepper_prepare(void (*visit)(const ucontext_t *context))
{
    visitor = visit;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = toggle, .sa_flags = SA_SIGINFO}, NULL);
}

/* The C library brings the trampoline. */
void handle_with_trampoline_in_module(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}
