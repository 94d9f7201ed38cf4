/* Wakes sleeping threads without a lock, from a signal handler too. A sleeper reads the count,
 * checks its condition, and then waits for the count to change, so no wake-up is missed.
 *
 * The system call is saved when nobody sleeps. The sender raises the count and then reads the
 * number of sleepers, and a sleeper does the reverse, so at least one of them sees the other. */
#ifndef PROF_BASE_WAKEUP_H
#define PROF_BASE_WAKEUP_H

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

struct wakeup {
    _Atomic uint32_t count;
    _Atomic uint32_t sleepers; /* it may be too high after a fork, which only costs calls */
};

static inline uint32_t wakeup_count(struct wakeup *wakeup)
{
    /* Pairs with wakeup_send: what was written before a counted wake-up is visible. */
    return atomic_load_explicit(&wakeup->count, memory_order_acquire);
}

static inline void wakeup_send(struct wakeup *wakeup)
{
    /* Sequentially consistent: pairs with wakeup_await, and releases for wakeup_count. */
    atomic_fetch_add(&wakeup->count, 1);
    if (atomic_load(&wakeup->sleepers)) {
        syscall(SYS_futex, &wakeup->count, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    }
}

/* Returns once the count differs, at the deadline (clock_now, or NEVER), or for no reason. */
static inline void wakeup_await(struct wakeup *wakeup, uint32_t seen, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of_ns(deadline_ns);
    atomic_fetch_add(&wakeup->sleepers, 1); /* sequentially consistent: pairs with wakeup_send */
    if (atomic_load(&wakeup->count) == seen) {
        syscall(SYS_futex, &wakeup->count, FUTEX_WAIT_BITSET_PRIVATE, seen,
                deadline_ns == NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
    }
    atomic_fetch_sub(&wakeup->sleepers, 1);
}

#endif
