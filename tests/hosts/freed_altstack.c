/* Frees its alternate signal stack without telling the kernel, as Ruby's threads do as they end.
 * Exposes: handlers that run there. */
#include "host.h"
#include <signal.h>
#include <sys/mman.h>

enum { SIZE = 64 << 10 };

KEEP void hot_freed_altstack(double seconds)
{
    SPIN_CPU(seconds);
}

int main(int argc, char **argv)
{
    void *stack = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIZE}, NULL) == 0);
    CHECK(mprotect(stack, SIZE, PROT_NONE) == 0);
    hot_freed_altstack(duration(argc, argv) / 2);
    puts("ok ");
    return 0;
}
