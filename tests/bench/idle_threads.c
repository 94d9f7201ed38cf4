/* What idle threads cost under wall-clock sampling: all the CPU time of a process that does
 * nothing.
 *
 * Usage: idle_threads [THREADS [SECONDS]] */
#include <prof/prof.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { STACK_SIZE = 128 * 1024, SETTLING_SECONDS = 2 };

static void *idle(void *unused)
{
    PROF_REGION("idle");
    pause();
    return unused;
}

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void start_threads(int count)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, idle, NULL) != 0) {
            fprintf(stderr, "only %d threads can be started\n", i);
            exit(1);
        }
    }
    sleep(1);
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 2000;
    unsigned seconds = argc > 2 ? (unsigned)atoi(argv[2]) : 20;
    start_threads(count);
    int log = memfd_create("log", MFD_CLOEXEC);
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL;

    double at_start = cpu_seconds();
    if (prof_enable(log, &options) != 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    sleep(SETTLING_SECONDS);
    double when_settled = cpu_seconds();
    off_t settled_size = lseek(log, 0, SEEK_CUR);
    sleep(seconds);
    printf("%d idle threads: %.0f ms of CPU and %.0f KiB in the first %d s; then %.2f%% of a core "
           "and %.0f bytes a second\n",
           count, (when_settled - at_start) * 1e3, (double)settled_size / 1024, SETTLING_SECONDS,
           (cpu_seconds() - when_settled) / seconds * 100,
           (double)(lseek(log, 0, SEEK_CUR) - settled_size) / seconds);
    return prof_disable(log) != 0;
}
