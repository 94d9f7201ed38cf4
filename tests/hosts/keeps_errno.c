/* Threads set errno, spin without a call, and check that it is still the same.
 * Exposes: handlers whose system calls fail and leave their errno behind. */
#include "host.h"

static double deadline;

KEEP void hot_keeps_errno(int value)
{
    volatile int *place = &errno;
    *place = value;
    SPIN(100000);
    if (*place != value) {
        fail("errno changed from %d to %d", value, *place);
    }
}

static void *worker(void *unused)
{
    (void)unused;
    intptr_t checks = 0;
    for (; now() < deadline; checks++) {
        hot_keeps_errno(1000 + (int)(checks % 1000));
    }
    return (void *)checks;
}

int main(int argc, char **argv)
{
    if (errno != 0) {
        fail("errno is %d at the start of main", errno);
    }
    deadline = now() + duration(argc, argv);
    printf("ok %ld checks\n", run_threads(2, worker, 0));
    return 0;
}
