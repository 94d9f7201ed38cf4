/* The main thread calls pthread_exit, and the process must end when its last worker does.
 * Exposes: a background thread that keeps the process alive or runs exit with the wrong
 * descriptors, and reliance on /proc/self after that. */
#include "host.h"
#include <stdatomic.h>

enum { WORKERS = 2 };

static double seconds;
static pthread_t main_thread;
static atomic_int finished;
static FILE *verdict; /* buffered, on a descriptor of its own, and flushed only by exit */

KEEP void hot_main_exits_first(double until)
{
    SPIN_UNTIL(until);
}

static void *worker(void *is_last)
{
    if (is_last) {
        join_thread(main_thread);
    }
    hot_main_exits_first(now() + (is_last ? seconds : seconds / 2));
    finished++;
    return NULL;
}

static void report(void)
{
    if (finished != WORKERS) {
        dprintf(STDOUT_FILENO, "FAIL exit began with %d of %d workers done\n", (int)finished,
                WORKERS);
        _exit(1);
    }
    fputs("ok the process ended with its last worker\n", verdict);
}

int main(int argc, char **argv)
{
    seconds = duration(argc, argv);
    main_thread = pthread_self();
    CHECK((verdict = fdopen(dup(STDOUT_FILENO), "w")) != NULL);
    CHECK(atexit(report) == 0);
    for (int i = 0; i < WORKERS; i++) {
        CHECK(pthread_detach(start_thread(worker, i == WORKERS - 1, 0)) == 0);
    }
    pthread_exit(NULL);
}
