/* Our share of the user's limit on pending signals (ulimit -i). Needs the recorder's lock.
 *
 * Each timer takes one place for as long as it lives, and all of the user's processes draw on the
 * same limit. So timers are made only while the host keeps a reserve, and are given up if it needs
 * that.
 *
 * A perf event takes a place for each real-time signal that is on its way, and when there is none
 * the kernel sends SIGIO instead, which kills. So perf events use the reserved signal only while
 * there is room for far more than can pile up between two readings. */
#ifndef PROF_SAMPLER_SIGNAL_QUOTA_H
#define PROF_SAMPLER_SIGNAL_QUOTA_H

#include <stdbool.h>
#include <stdint.h>

struct signal_quota {
    uint64_t limit;
    uint64_t used; /* as last read, and counted since */
};

/* How much of a limit on something is left to the host. */
static inline uint64_t hosts_reserve(uint64_t limit)
{
    enum { AMPLE = 256 };
    return limit - limit / 4 < AMPLE ? limit - limit / 4 : AMPLE;
}

/* How many more timers we may have; negative if we have too many. One is always allowed to a user
 * who has no other. */
static inline int64_t quota_spare_timers(const struct signal_quota *quota)
{
    uint64_t ours = quota->limit - hosts_reserve(quota->limit);
    return (int64_t)(ours ? ours : 1) - (int64_t)quota->used;
}

/* `signals_per_second` is what all cores together can make. */
static inline bool quota_allows_queueing(const struct signal_quota *quota,
                                         uint64_t signals_per_second)
{
    return quota->used < quota->limit / 2 && signals_per_second < quota->limit;
}

#endif
