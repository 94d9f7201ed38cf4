/* Does what its first argument names, as often as the second says, and prints how often that
 * worked. Exposes: a profiler's threads and timers that count against the host's limits. */
#include "host.h"
#include <signal.h>
#include <sys/wait.h>

static int ready[2];
static int release[2];

KEEP void hot_at_limits(void)
{
    SPIN_CPU(0.02);
}

static void *work_and_stay(void *unused)
{
    hot_at_limits();
    CHECK(write(ready[1], "", 1) == 1);
    CHECK(read(release[0], &(char){0}, 1) == 0);
    return unused;
}

static int add_process(void)
{
    pid_t child = fork();
    if (child == 0) {
        close(release[1]);
        work_and_stay(NULL);
        exit(0);
    }
    return child > 0 && read(ready[0], &(char){0}, 1) == 1;
}

static int add_thread(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, work_and_stay, NULL) == 0 &&
           read(ready[0], &(char){0}, 1) == 1;
}

static int add_timer(void)
{
    timer_t timer;
    return timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3 && pipe(ready) == 0 && pipe(release) == 0);
    int (*add)(void) = strcmp(argv[1], "processes") == 0 ? add_process
                       : strcmp(argv[1], "threads") == 0 ? add_thread
                                                         : add_timer;
    for (int i = 0; add == add_timer && i < 40; i++) {
        CHECK(add_thread());
    }
    hot_at_limits();
    int count = 0;
    for (int i = atoi(argv[2]); i > 0; i--) {
        count += add();
    }
    close(release[1]);
    while (wait(NULL) > 0) {
    }
    printf("%d\n", count);
    return 0;
}
