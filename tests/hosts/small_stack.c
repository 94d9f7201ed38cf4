/* Threads with PTHREAD_STACK_MIN stacks fill all but 6 KiB of them and burn CPU there.
 * Exposes: signal handlers and thread-local storage that need more of the host's stack than is
 * left. */
#include "nearly_full_stack.h"

static double deadline;

KEEP void hot_small_stack(void)
{
    SPIN_UNTIL(deadline);
}

static void *worker(void *unused)
{
    run_on_nearly_full_stack(hot_small_stack);
    return unused;
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    run_threads(4, worker, PTHREAD_STACK_MIN);
    printf("ok stacks of %ld bytes with %d to spare\n", (long)PTHREAD_STACK_MIN, SPARE);
    return 0;
}
