/* Sets an alternate signal stack by syscall(), in memory that it has not made accessible.
 * Exposes: a stack that it did not set, and handlers that run on its own. */
#include "host.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { SIZE = 64 << 10 };

KEEP void hot_bare_altstack(double seconds)
{
    SPIN_CPU(seconds);
}

int main(int argc, char **argv)
{
    void *stack = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t before;
    CHECK(syscall(SYS_sigaltstack, &(stack_t){.ss_sp = stack, .ss_size = SIZE}, &before) == 0);
    CHECK(before.ss_flags == SS_DISABLE);
    hot_bare_altstack(duration(argc, argv) / 2);
    puts("ok ");
    return 0;
}
