/* Holds the handler's walks to a share of their thread's CPU time, whatever makes them slow. Safe
 * in a signal handler.
 *
 * At each tick the walks since the last are added to a debt, and a share of the thread's time pays
 * that off. While the debt is above an allowance for bursts, signals walk nothing, and their time
 * is reported as unsampled.
 *
 * Reading the CPU clock costs a system call, so walks are timed by the wall's. That may include a
 * wait for a CPU, so they are never charged more than the CPU time that the tick stands for. */
#ifndef PROF_SAMPLER_THROTTLE_H
#define PROF_SAMPLER_THROTTLE_H

#include "base/clock.h"

#include <stdbool.h>

enum { THROTTLE_PARTS = 4 }; /* walks get one of them */
#define THROTTLE_ALLOWANCE_NS (25 * NS_PER_MS)

struct throttle {
    uint64_t walked_ns; /* since the last tick */
    uint64_t debt_ns;
};

static inline void throttle_settle(struct throttle *throttle, uint64_t cpu_ns)
{
    uint64_t owed_ns =
        throttle->debt_ns + (throttle->walked_ns < cpu_ns ? throttle->walked_ns : cpu_ns);
    uint64_t paid_ns = cpu_ns / THROTTLE_PARTS;
    *throttle = (struct throttle){.debt_ns = owed_ns > paid_ns ? owed_ns - paid_ns : 0};
}

static inline bool throttle_allows_walk(const struct throttle *throttle)
{
    return throttle->debt_ns <= THROTTLE_ALLOWANCE_NS;
}

#endif
