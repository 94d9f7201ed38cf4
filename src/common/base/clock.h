/* Clocks, in nanoseconds. Safe in a signal handler. */
#ifndef PROF_BASE_CLOCK_H
#define PROF_BASE_CLOCK_H

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
#define US_PER_SECOND 1000000U
#define NEVER UINT64_MAX

static inline uint64_t ns_of_timespec(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* Stops at centuries, so that adding a clock's reading cannot overflow. */
static inline uint64_t ns_of_ms(uint64_t ms)
{
    return ms < INT64_MAX / NS_PER_MS ? ms * NS_PER_MS : INT64_MAX;
}

static inline struct timespec timespec_of_ns(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

/* Returns 0 if the clock cannot be read, as when its thread has ended. */
static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? ns_of_timespec(time) : 0;
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The first two move on the kernel's ticks alone. */
enum thread_clock { THREAD_USER_AND_SYSTEM_TIME = 4, THREAD_USER_TIME = 5, THREAD_CPU_TIME = 6 };

/* The kernel's id for a clock of any thread of this process, or for 0, of the calling one. */
static inline clockid_t thread_clock_id(pid_t tid, enum thread_clock clock)
{
    return (clockid_t)(~(unsigned)tid << 3 | clock);
}

static inline clockid_t clock_of_thread(pid_t tid)
{
    return thread_clock_id(tid, THREAD_CPU_TIME);
}

/* The whole process's user and system time, which moves on ticks alone. */
#define PROCESS_TICKED_CLOCK ((clockid_t)(~0U << 3))

/* A thread's time, as the kernel's ticks have counted it. */
struct ticked_time {
    uint64_t user_us;
    uint64_t kernel_us;
};

static inline struct ticked_time clock_ticked_time(pid_t tid)
{
    uint64_t user_ns = clock_read(thread_clock_id(tid, THREAD_USER_TIME));
    uint64_t both_ns = clock_read(thread_clock_id(tid, THREAD_USER_AND_SYSTEM_TIME));
    return (struct ticked_time){user_ns / NS_PER_US, (both_ns - user_ns) / NS_PER_US};
}

#endif
