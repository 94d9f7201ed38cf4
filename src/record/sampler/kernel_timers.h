/* How the running kernel's CPU timers behave.
 *
 * A signal that is raised while its thread is on the way into a blocking call ends that call with
 * EINTR. Recent kernels raise a CPU timer's signal only on the way back to user code, so it never
 * does. Older ones raise it in the tick's interrupt, wherever that finds the thread. There the
 * timers run on the clock of user time, which moves only at a tick that has found user code.
 *
 * gVisor sends the signal from another thread, some time after the timer has expired. Neither the
 * clock of user time nor ITIMER_VIRTUAL keeps it out of blocking calls. */
#ifndef PROF_SAMPLER_KERNEL_TIMERS_H
#define PROF_SAMPLER_KERNEL_TIMERS_H

#include <stdint.h>

enum timer_safety {
    TIMERS_SAFE = 1,
    TIMERS_SAFE_IN_USER_CODE,
    TIMERS_INTERRUPT,
};

enum timer_safety timer_safety(void);

/* The length of the kernel's tick. */
uint32_t tick_ns(void);

#endif
