/* Work for tests to profile. It is a fixed amount of computing, since reading a CPU clock all the
 * time would change where the kernel's ticks fall. */
#ifndef TESTS_SUPPORT_WORK_H
#define TESTS_SUPPORT_WORK_H

#include <pthread.h>
#include <stdint.h>

/* Defines a function of that name which computes for about so many milliseconds. */
#define DEFINE_WORK(name)                                                                          \
    __attribute__((noinline)) static void name(double milliseconds)                                \
    {                                                                                              \
        uint64_t steps = work_steps(milliseconds);                                                 \
        __asm__ volatile("" : : "r"(#name)); /* so that no two are merged */                       \
        WORK_LOOP(steps);                                                                          \
    }

/* Each step waits for a multiplication, so its speed hardly depends on where the code lies. */
#define WORK_LOOP(steps)                                                                           \
    for (uint64_t step_ = 0, value_ = 3; step_ < (steps); step_++) {                               \
        value_ *= value_;                                                                          \
        __asm__ volatile("" : "+r"(value_));                                                       \
    }

uint64_t work_steps(double milliseconds);

double thread_seconds(void);
double process_seconds(void);

/* A new, empty file. */
int create_log(const char *path);

pthread_t spawn(void *(*run)(void *), void *argument);
void join(pthread_t thread);

/* The entries in a directory such as /proc/self/task. */
int count_entries(const char *path);

/* Returns once the library has stopped lingering, so that the next recording starts cold. */
void await_idle_library(void);

#endif
