#include "sampler/kernel_timers.h"

#include "base/clock.h"
#include "base/gvisor.h"
#include "unwind/cpu.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/utsname.h>

enum { USUAL_TICK_NS = 4000000, GVISOR_TICK_NS = 10000000 };

uint32_t tick_ns(void)
{
    struct timespec resolution;
    if (clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) == 0 && resolution.tv_sec == 0 &&
        (uint64_t)resolution.tv_nsec >= NS_PER_MS / 2) {
        return (uint32_t)resolution.tv_nsec;
    }
    return is_gvisor() ? GVISOR_TICK_NS : USUAL_TICK_NS;
}

/* No call tells of CONFIG_POSIX_CPU_TIMERS_TASK_WORK, and a trial would take many ticks. */
static enum timer_safety find_safety(void)
{
    if (is_gvisor()) {
        return TIMERS_INTERRUPT;
    }
    struct utsname system;
    bool is_old = uname(&system) == 0 && strverscmp(system.release, CPU_FIRST_SAFE_TIMERS) < 0;
    return is_old ? TIMERS_SAFE_IN_USER_CODE : TIMERS_SAFE;
}

enum timer_safety timer_safety(void)
{
    static _Atomic enum timer_safety known; /* relaxed: every thread finds the same */
    enum timer_safety safety = atomic_load_explicit(&known, memory_order_relaxed);
    if (!safety) {
        safety = find_safety();
        atomic_store_explicit(&known, safety, memory_order_relaxed);
    }
    return safety;
}
