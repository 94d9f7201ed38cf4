#include "support/work.h"

#include "base/gvisor.h"
#include "support/test.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { CALIBRATION_STEPS = 5000000 };

static double steps_per_millisecond;

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double thread_seconds(void)
{
    return seconds_of(CLOCK_THREAD_CPUTIME_ID);
}

double process_seconds(void)
{
    return seconds_of(CLOCK_PROCESS_CPUTIME_ID);
}

__attribute__((constructor)) static void calibrate(void)
{
    /* gVisor's clock moves in steps of 10 ms. */
    double least_seconds = is_gvisor() ? 0.1 : 0;
    double start = thread_seconds();
    double steps = 0;
    do {
        WORK_LOOP(CALIBRATION_STEPS);
        steps += CALIBRATION_STEPS;
    } while (thread_seconds() - start < least_seconds);
    steps_per_millisecond = steps / (1000 * (thread_seconds() - start));
}

uint64_t work_steps(double milliseconds)
{
    return (uint64_t)(milliseconds * steps_per_millisecond);
}

int create_log(const char *path)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    require(fd >= 0);
    return fd;
}

pthread_t spawn(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

void join(pthread_t thread)
{
    require(pthread_join(thread, NULL) == 0);
}

int count_entries(const char *path)
{
    DIR *directory = opendir(path);
    require(directory);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        count += entry->d_name[0] != '.';
    }
    closedir(directory);
    return count;
}

static bool has_library_thread(void)
{
    DIR *directory = opendir("/proc/self/task");
    require(directory);
    bool is_found = false;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char text[320];
        snprintf(text, sizeof text, "/proc/self/task/%s/comm", entry->d_name);
        FILE *file = fopen(text, "r");
        if (file) {
            is_found |= fgets(text, sizeof text, file) && strncmp(text, "prof-", 5) == 0;
            fclose(file);
        }
    }
    closedir(directory);
    return is_found;
}

void await_idle_library(void)
{
    for (int i = 0; i < 3000 && has_library_thread(); i++) {
        usleep(10000);
    }
    assert_false(has_library_thread());
}
