/* A thread on a small stack sets an alternate one of the traditional 8 KiB, and takes no signal.
 * Exposes: samples on an alternate stack that is too small for this CPU's signal frame. */
#include "host.h"
#include <signal.h>
#include <sys/mman.h>

enum { THREAD_STACK_SIZE = 256 << 10, GUARD_SIZE = 64 << 10, ALTERNATE_SIZE = 8 << 10 };

static double seconds;

KEEP void hot_unused_altstack(void)
{
    SPIN_CPU(seconds);
}

static void *worker(void *unused)
{
    char *guard =
        mmap(NULL, GUARD_SIZE + ALTERNATE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED);
    stack_t stack = {.ss_sp = guard + GUARD_SIZE, .ss_size = ALTERNATE_SIZE};
    CHECK(mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&stack, NULL) == 0);
    hot_unused_altstack();
    return unused;
}

int main(int argc, char **argv)
{
    seconds = duration(argc, argv) / 2;
    run_threads(1, worker, THREAD_STACK_SIZE);
    puts("ok ");
    return 0;
}
