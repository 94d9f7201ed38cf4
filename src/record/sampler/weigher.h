/* Decides how much CPU time each signal stands for. Safe in a signal handler.
 *
 * Counting signals would be wrong. A thread's CPU timer fires only on the kernel's tick, so a
 * thread that runs in bursts misses ticks, and a signal waits for the end of a long system call. So
 * the timer is given an interval of one microsecond. It then fires on every tick that finds the
 * thread running, and its overrun count is the CPU time since the signal before, at no cost. That
 * time is owed, and the weigher divides it between the stack that the signal has found and
 * [unsampled]. It must never move time onto code that did not spend it.
 *
 * With a tick of 4 ms:
 *
 *   owed     the signal came             the stack gets  because
 *   4 ms     in user code                4 ms            that is the usual case
 *   12 ms    in user code, after sleeps  12 ms           a few ticks were missed by chance
 *   400 ms   in user code, after sleeps  24 ms           it can stand for six ticks at most
 *   82.5 ms  at a system call's end      80 ms           the rest came before, and stays owed
 *   9 ms     as it was unblocked         nothing         it says nothing of where that went
 *
 * Above the tick rate a perf event adds the fast signals, and each weighs its period. Those come
 * only in user code, so what they leave owing was spent in the kernel, and goes to the ticks that
 * land there.
 *
 * Where the tick misses threads, a perf event serves at lower rates too, and is then paced: samples
 * are due after a random part of the period and each period from there, so that a short thread gets
 * its share. A perf event cannot have a first period of its own. So it begins with that random part
 * as its period, and of these early signals only the one nearest to each due time counts, until the
 * collector has set the whole period.
 *
 * A sample is user or kernel time as the kernel itself counts it. The registers are not enough: a
 * tick that falls due just before a system call also comes at its end. So they only say which
 * samples may be kernel time, and those are as long as the thread's system time has credit.
 *
 * On some kernels the timer may fire only in user code (see kernel_timers.h). Then the time is read
 * from the thread's clocks, and the kernel's part of it is unsampled. */
#ifndef PROF_SAMPLER_WEIGHER_H
#define PROF_SAMPLER_WEIGHER_H

#include "base/clock.h"
#include "format/format.h"
#include "unwind/cpu.h"

/* All zeros for a thread that has no paced perf event. */
struct pace {
    uint32_t period_us;
    uint32_t first_us;
};

struct weigher {
    /* Fixed while the timer runs. */
    uint32_t tick_us;
    uint32_t interval_us; /* the timer's: 1 for every tick, or else the period */
    bool is_user_only;

    struct pace pace;
    uint64_t start_cpu_us; /* of that pace */

    /* Other threads' paced samples stand for this much of its user code. Set by the thread. */
    uint32_t covered_us;

    bool has_ticked;
    bool was_fast;
    bool has_whole_period;
    uint64_t due_us; /* since the start: the next paced sample, while signals are early */
    uint64_t elapsed_us;
    int64_t owed_us; /* time that has passed, and that no sample stands for yet */
    int64_t left_us; /* what the last tick left owing */
    uint64_t allowance_us;
    uint64_t last_tick_ns;
    uint64_t cpu_us;
    struct ticked_time ticked; /* as last read */
    uint64_t since_reading_us;
    int64_t kernel_credit_us; /* system time that no sample stands for yet */
};

struct weight {
    uint64_t clocked_us; /* the CPU time since the tick before */
    uint64_t sampled_us;
    uint64_t unsampled_us;
    enum loss_reason reason; /* for the unsampled part */
    bool is_in_kernel;       /* the sampled part */
};

struct tick {
    uint64_t now_ns;
    uint32_t overrun;
    enum interruption place;
    bool is_fast;              /* the thread has a perf event as well */
    struct ticked_time ticked; /* needed only if may_be_in_kernel */
    uint64_t cpu_us; /* its CPU time so far. A timer that is user-only always needs both. */
};

static inline bool may_be_in_kernel(enum interruption place)
{
    return place == INTERRUPTED_IN_KERNEL || place == INTERRUPTED_PERHAPS_IN_FAULT;
}

/* Begins or ends pacing when the thread's clock reads `cpu_us`, of which the timer has run for
 * `timed_us`. No later signal stands for any of that time. */
void weigher_set_pace(struct weigher *weigher, struct pace pace, uint64_t cpu_us,
                      uint64_t timed_us);

struct weight weigh_tick(struct weigher *weigher, const struct tick *tick);

struct weight weigh_fast_signal(struct weigher *weigher, uint32_t period_us,
                                enum interruption place);

static inline bool weigher_is_early(const struct weigher *weigher, uint32_t period_us)
{
    return period_us && period_us < weigher->pace.period_us;
}

struct weight weigh_early_signal(struct weigher *weigher, uint32_t period_us, uint64_t cpu_us,
                                 enum interruption place);

/* How much of the thread's CPU time since the start has been dealt with. */
static inline uint64_t weigher_settled_us(const struct weigher *weigher)
{
    return weigher->elapsed_us - (uint64_t)weigher->owed_us;
}

#endif
