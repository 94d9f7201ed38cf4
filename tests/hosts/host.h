/* Helpers shared by the host programs: clocks, checks, threads and a self-checking busy loop.
 * Each host takes [SECONDS] and either prints "ok ..." and exits 0, or "FAIL ..." and exits 1. */
#ifndef HOST_H
#define HOST_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function's own name and frame: never inlined, cloned or merged with a twin. */
#if __has_attribute(noipa)
#define KEEP __attribute__((noinline, noclone, noipa))
#else
#define KEEP __attribute__((noinline))
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

__attribute__((noreturn, format(printf, 1, 2))) static inline void fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("FAIL ", stdout);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    fflush(stdout);
    exit(1);
}

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail("%s:%d: %s (errno %d)", __FILE__, __LINE__, #condition, errno);                   \
    } while (0)

static inline double duration(int argc, char **argv)
{
    if (argc < 2) {
        return 1;
    }
    char *end;
    double seconds = strtod(argv[1], &end);
    if (*end || !(seconds > 0 && seconds <= 86400)) {
        fail("usage: %s [SECONDS]", argv[0]);
    }
    return seconds;
}

static inline double read_clock(clockid_t id)
{
    struct timespec t;
    CHECK(clock_gettime(id, &t) == 0);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static inline double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}
static inline double thread_cpu(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* The busy loops are macros so that their time belongs to the function that uses them.
 * SPIN takes about a nanosecond a step and checks an integer and a floating-point result. */
#define SPIN(steps)                                                                                \
    do {                                                                                           \
        uint64_t n_ = (steps), sum_ = 0;                                                           \
        double count_ = 0;                                                                         \
        for (uint64_t i_ = 0; i_ < n_; i_++) {                                                     \
            sum_ += i_;                                                                            \
            count_ += 1;                                                                           \
            __asm__ volatile("" : "+r"(sum_));                                                     \
        }                                                                                          \
        if (sum_ != n_ * (n_ - 1) / 2 || count_ != (double)n_)                                     \
            fail("wrong arithmetic in %s", __func__);                                              \
    } while (0)

#define SPIN_UNTIL(deadline)                                                                       \
    for (double end_ = (deadline); now() < end_;)                                                  \
    SPIN(50000)

#define SPIN_CPU(seconds)                                                                          \
    for (double end_ = thread_cpu() + (seconds); thread_cpu() < end_;)                             \
    SPIN(100000)

/* The state must not be zero. */
static inline uint32_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return (uint32_t)(*state >> 32);
}

/* A stack size of 0 means the default. */
static inline pthread_t start_thread(void *(*run)(void *), intptr_t arg, size_t stack_size)
{
    pthread_t thread;
    pthread_attr_t attr;
    CHECK(pthread_attr_init(&attr) == 0);
    CHECK(stack_size == 0 || pthread_attr_setstacksize(&attr, stack_size) == 0);
    int error = pthread_create(&thread, &attr, run, (void *)arg);
    if (error) {
        fail("pthread_create: %s", strerror(error));
    }
    pthread_attr_destroy(&attr);
    return thread;
}

static inline intptr_t join_thread(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return (intptr_t)result;
}

/* Runs `count` threads, each given its index, and returns the sum of their results. */
static inline long run_threads(int count, void *(*run)(void *), size_t stack_size)
{
    pthread_t threads[16];
    long total = 0;
    CHECK(count <= COUNT(threads));
    for (int i = 0; i < count; i++) {
        threads[i] = start_thread(run, i, stack_size);
    }
    for (int i = 0; i < count; i++) {
        total += join_thread(threads[i]);
    }
    return total;
}

static inline void own_path(char path[PATH_MAX])
{
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    CHECK(length > 0);
    path[length] = '\0';
}

/* The path of a file in the same directory as the running program. */
static inline void sibling_path(char path[PATH_MAX], const char *name)
{
    own_path(path);
    char *base = strrchr(path, '/') + 1;
    CHECK(base - path + strlen(name) < PATH_MAX);
    strcpy(base, name);
}

#endif
