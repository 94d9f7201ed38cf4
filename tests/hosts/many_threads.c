/* Keeps 2000 idle and 2 busy threads under a limit of 1024 descriptors, and opens 900 files.
 * Exposes: a descriptor spent on each thread, and fixed thread tables that miss the busy ones. */
#include "host.h"
#include <fcntl.h>
#include <sys/resource.h>

enum { IDLE = 2000, BUSY = 2, FILES = 900 };

static double deadline;
static pthread_barrier_t gate;

KEEP void hot_many_threads(void)
{
    SPIN_UNTIL(deadline);
}

static void *idle(void *unused)
{
    pthread_barrier_wait(&gate);
    pthread_barrier_wait(&gate);
    return unused;
}

static void *busy(void *unused)
{
    hot_many_threads();
    return unused;
}

static int count_openable_files(void)
{
    int fds[FILES], opened = 0;
    while (opened < FILES && (fds[opened] = open("/dev/null", O_RDONLY)) >= 0) {
        opened++;
    }
    for (int i = 0; i < opened; i++) {
        CHECK(close(fds[i]) == 0);
    }
    return opened;
}

int main(int argc, char **argv)
{
    static pthread_t threads[IDLE];
    double seconds = duration(argc, argv);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024}) == 0);
    CHECK(pthread_barrier_init(&gate, NULL, IDLE + 1) == 0);
    for (int i = 0; i < IDLE; i++) {
        threads[i] = start_thread(idle, 0, 128 << 10);
    }
    pthread_barrier_wait(&gate);

    deadline = now() + seconds;
    run_threads(BUSY, busy, 0);
    int opened = count_openable_files();

    pthread_barrier_wait(&gate);
    for (int i = 0; i < IDLE; i++) {
        join_thread(threads[i]);
    }
    if (opened < FILES) {
        fail("could open only %d of %d files", opened, FILES);
    }
    printf("ok %d threads, %d files\n", IDLE + BUSY, opened);
    return 0;
}
