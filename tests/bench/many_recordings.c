/* Opens recordings to files or pipes, works, and stops them. Prints the CPU time of each phase,
 * less the work's. Usage: many_recordings COUNT file|pipe WORK_MS */
#include "base/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <prof/prof.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_RECORDINGS = 10000 };

static void check(int result)
{
    if (result != 0) {
        fprintf(stderr, "many_recordings: %s\n", prof_last_error());
        exit(1);
    }
}

/* A pipe holds more than a short recording writes, so it needs no reader. */
static int open_output(bool is_pipe)
{
    int ends[2];
    if (is_pipe) {
        return pipe(ends) == 0 ? ends[1] : -1;
    }
    return open(".", O_TMPFILE | O_WRONLY, 0600);
}

static int count_threads(void)
{
    struct dirent **entries;
    return scandir("/proc/self/task", &entries, NULL, NULL) - 2;
}

static uint64_t work(uint64_t ns)
{
    uint64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    while (clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns < ns) {
        for (volatile int i = 0; i < 100000; i++) {
        }
    }
    return clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

static void end_phase(const char *name, uint64_t work_ns)
{
    static uint64_t last_ns;
    uint64_t now_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    printf("%s_ms %.3f\n", name, (double)(now_ns - last_ns - work_ns) / 1e6);
    last_ns = now_ns;
}

int main(int argc, char **argv)
{
    static int fds[MOST_RECORDINGS];
    static prof_recording *recordings[MOST_RECORDINGS];
    int count = argc == 4 ? atoi(argv[1]) : 0;
    struct rlimit limit;
    if (count < 1 || count > MOST_RECORDINGS || getrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return 2;
    }
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    for (int i = 0; i < count; i++) {
        fds[i] = open_output(strcmp(argv[2], "pipe") == 0);
    }
    /* What the first recording of a process costs would flatter the ratio. */
    int first = open_output(false);
    check(prof_enable(first, NULL));
    work(20 * NS_PER_MS);
    check(prof_disable(first));
    end_phase("first", 0);

    for (int i = 0; i < count; i++) {
        check(prof_start(fds[i], NULL, &recordings[i]));
    }
    end_phase("start", 0);
    end_phase("open", work((uint64_t)atoi(argv[3]) * NS_PER_MS));
    printf("threads %d\n", count_threads() - 1);
    for (int i = 0; i < count; i++) {
        check(prof_stop(recordings[i]));
    }
    end_phase("stop", 0);
    return 0;
}
