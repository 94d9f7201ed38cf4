/* Wakes sleeping threads without a lock, from a signal handler too. A sleeper reads the count,
 * checks its condition, and then waits for the count to change, so no ring is missed. */
#ifndef PROF_BASE_BELL_H
#define PROF_BASE_BELL_H

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

struct bell {
    _Atomic uint32_t rings;
};

static inline uint32_t bell_count(struct bell *bell)
{
    /* Pairs with bell_ring: what was written before a counted ring is visible. */
    return atomic_load_explicit(&bell->rings, memory_order_acquire);
}

static inline void bell_ring(struct bell *bell)
{
    atomic_fetch_add_explicit(&bell->rings, 1, memory_order_release); /* pairs with bell_count */
    syscall(SYS_futex, &bell->rings, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Returns once the count differs, at the deadline (clock_now, or NEVER), or for no reason. */
static inline void bell_wait(struct bell *bell, uint32_t count, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of_ns(deadline_ns);
    syscall(SYS_futex, &bell->rings, FUTEX_WAIT_BITSET_PRIVATE, count,
            deadline_ns == NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
}

#endif
