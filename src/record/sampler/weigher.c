#include "sampler/weigher.h"

/* A thread that runs in bursts misses a few ticks in a row by chance. After a longer gap, the code
 * that a signal finds says too little about the whole of it. */
enum { MOST_TICKS_IN_A_SAMPLE = 6 };

/* Fast signals show that a thread has been in the kernel all through a gap, so a tick there may
 * stand for up to so many more. That allowance shrinks by a part of all the time that passes. */
enum { MOST_TICKS_OF_ALLOWANCE = 18, ALLOWANCE_DECAY_PARTS = 4 };

enum { HELD_UP_TICKS = 3 };

/* System time that no sample has claimed by then is forgotten, lest it go to much later code. */
enum { MOST_PERIODS_OF_CREDIT = 8 };

static uint64_t smaller(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

static uint64_t period_of(const struct weigher *weigher)
{
    return weigher->interval_us > weigher->tick_us ? weigher->interval_us : weigher->tick_us;
}

static uint64_t most_for_a_sample(const struct weigher *weigher)
{
    return period_of(weigher) + (uint64_t)(MOST_TICKS_IN_A_SAMPLE - 1) * weigher->tick_us +
           weigher->allowance_us;
}

static void renew_allowance(struct weigher *weigher, bool is_fast, uint64_t elapsed_us)
{
    int64_t allowance_us = (int64_t)weigher->allowance_us + weigher->owed_us - weigher->left_us -
                           (int64_t)(elapsed_us / ALLOWANCE_DECAY_PARTS);
    uint64_t most_us = (uint64_t)MOST_TICKS_OF_ALLOWANCE * weigher->tick_us;
    weigher->allowance_us =
        is_fast && allowance_us > 0 ? smaller((uint64_t)allowance_us, most_us) : 0;
}

/* The signal waited for the end of a system call. Giving that call the time since the last tick as
 * well would favour long calls, so that part is left for the next tick. */
static uint64_t whole_ticks_of(const struct weigher *weigher, uint64_t owed_us)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a tick is never that short */
    uint64_t ticks = (owed_us + weigher->tick_us / 8) / weigher->tick_us;
    return ticks ? smaller(ticks * weigher->tick_us, owed_us) : owed_us;
}

/* `kernel_us` is how much of the time the kernel's own ticks found in system calls and faults. */
static struct weight divide(const struct weigher *weigher, uint64_t owed_us,
                            enum interruption place, uint64_t kernel_us, bool has_run_all_along)
{
    /* A running thread misses no tick outside the kernel, unless a handler of the host's or a
     * hypervisor kept the signal waiting. */
    bool counts_ticks = has_run_all_along && !weigher->was_fast && weigher->interval_us == 1;
    bool was_held_up =
        counts_ticks && owed_us > kernel_us + (uint64_t)HELD_UP_TICKS * weigher->tick_us;
    if (place == INTERRUPTED_BY_UNBLOCKING) {
        return (struct weight){.unsampled_us = owed_us, .reason = LOSS_SIGNAL_BLOCKED};
    }
    if (place == INTERRUPTED_PERHAPS_LATE || was_held_up) {
        return (struct weight){.unsampled_us = owed_us, .reason = LOSS_NOT_COVERED};
    }
    uint64_t believed_us = smaller(owed_us, kernel_us + most_for_a_sample(weigher));
    struct weight weight = {.unsampled_us = owed_us - believed_us, .reason = LOSS_NOT_COVERED};
    if (place == INTERRUPTED_IN_KERNEL) {
        weight.sampled_us = counts_ticks ? whole_ticks_of(weigher, believed_us) : believed_us;
    } else if (!weigher->was_fast) {
        weight.sampled_us = believed_us;
    }
    return weight;
}

/* Returns the system time since the last reading. Ticks only sample a thread's time, so the credit
 * is their share of what the thread has really used, as in getrusage. */
static uint64_t take_kernel_time(struct weigher *weigher, const struct tick *tick)
{
    bool is_read = may_be_in_kernel(tick->place) || weigher->is_user_only;
    if (!is_read || tick->ticked.kernel_us < weigher->ticked.kernel_us) {
        return 0;
    }
    uint64_t kernel_us = tick->ticked.kernel_us - weigher->ticked.kernel_us;
    uint64_t both_us = kernel_us + tick->ticked.user_us - weigher->ticked.user_us;
    if (kernel_us && !tick->is_fast) {
        double share = (double)kernel_us / (double)both_us;
        weigher->kernel_credit_us += (int64_t)(share * (double)weigher->since_reading_us);
    }
    weigher->ticked = tick->ticked;
    weigher->since_reading_us = 0;
    return kernel_us;
}

static bool claim_kernel_time(struct weigher *weigher, uint64_t sampled_us)
{
    bool is_claimed = 2 * weigher->kernel_credit_us >= (int64_t)sampled_us;
    int64_t left_us = weigher->kernel_credit_us - (is_claimed ? (int64_t)sampled_us : 0);
    int64_t most_us = MOST_PERIODS_OF_CREDIT * (int64_t)period_of(weigher);
    weigher->kernel_credit_us = left_us < most_us ? left_us : most_us;
    return is_claimed;
}

static uint64_t take_elapsed_time(struct weigher *weigher, const struct tick *tick)
{
    if (!weigher->is_user_only) {
        return ((uint64_t)tick->overrun + 1) * weigher->interval_us;
    }
    uint64_t since_us = tick->cpu_us - weigher->cpu_us;
    weigher->cpu_us = tick->cpu_us;
    return since_us;
}

static struct weight divide_user_only(const struct weigher *weigher, uint64_t owed_us,
                                      enum interruption place, uint64_t kernel_us,
                                      bool has_run_all_along)
{
    kernel_us = smaller(kernel_us, owed_us);
    struct weight weight = divide(weigher, owed_us - kernel_us, place, 0, has_run_all_along);
    if (weight.unsampled_us < kernel_us && weight.reason != LOSS_SIGNAL_BLOCKED) {
        weight.reason = LOSS_IN_KERNEL;
    }
    weight.unsampled_us += kernel_us;
    return weight;
}

void weigher_set_pace(struct weigher *weigher, struct pace pace, uint64_t cpu_us, uint64_t timed_us)
{
    weigher->pace = pace;
    weigher->start_cpu_us = cpu_us;
    weigher->due_us = pace.first_us;
    weigher->has_whole_period = false;
    weigher->covered_us = 0;
    weigher->was_fast = pace.period_us != 0;
    weigher->owed_us = (int64_t)(weigher->elapsed_us - timed_us);
    weigher->left_us = 0;
}

/* Work shorter than a tick is hit in proportion to its length, if at all, so the first tick weighs
 * a whole period. But not in user code that perf events stand for. */
static int64_t owed_at_first_tick(const struct weigher *weigher, const struct tick *tick,
                                  enum interruption place, uint64_t elapsed_us)
{
    if (elapsed_us >= period_of(weigher)) {
        return weigher->owed_us - weigher->covered_us;
    }
    bool is_covered = tick->is_fast || elapsed_us < weigher->covered_us;
    return is_covered && place != INTERRUPTED_IN_KERNEL ? 0 : (int64_t)period_of(weigher);
}

struct weight weigh_tick(struct weigher *weigher, const struct tick *tick)
{
    uint64_t elapsed_us = take_elapsed_time(weigher, tick);
    uint64_t wall_us = (tick->now_ns - weigher->last_tick_ns) / NS_PER_US;
    bool has_run_all_along = wall_us < elapsed_us + weigher->tick_us / 8;
    bool is_first_reading =
        !weigher->ticked.kernel_us && !weigher->ticked.user_us; /* of its whole life */
    weigher->elapsed_us += elapsed_us;
    weigher->since_reading_us += elapsed_us;
    uint64_t kernel_us = take_kernel_time(weigher, tick);
    enum interruption place = tick->place;
    if (place == INTERRUPTED_PERHAPS_IN_FAULT && !weigher->is_user_only) {
        bool has_faulted = kernel_us && !(is_first_reading && kernel_us > 2 * elapsed_us);
        place = has_faulted ? INTERRUPTED_IN_KERNEL : INTERRUPTED_IN_USER_CODE;
        kernel_us = has_faulted ? kernel_us : 0;
    }

    weigher->owed_us += (int64_t)elapsed_us;
    if (tick->is_fast && !weigher->was_fast && weigher->has_ticked) {
        /* What passed before the fast signals began is not kernel time. */
        weigher->owed_us = 0;
    } else if (!weigher->has_ticked) {
        weigher->owed_us = owed_at_first_tick(weigher, tick, place, elapsed_us);
    }
    renew_allowance(weigher, tick->is_fast, elapsed_us);
    weigher->has_ticked = true;
    weigher->was_fast = tick->is_fast;
    weigher->last_tick_ns = tick->now_ns;

    int64_t most_ahead_us = weigher->tick_us + 2 * (int64_t)weigher->pace.period_us;
    struct weight weight = {0};
    if (weigher->owed_us > 0) {
        uint64_t owed_us = (uint64_t)weigher->owed_us;
        weight = weigher->is_user_only
                     ? divide_user_only(weigher, owed_us, place, kernel_us, has_run_all_along)
                     : divide(weigher, owed_us, place, kernel_us, has_run_all_along);
        weigher->owed_us -= (int64_t)(weight.sampled_us + weight.unsampled_us);
    } else if (weigher->owed_us < -most_ahead_us) {
        /* The two clocks drift apart while a hypervisor has the CPU. */
        weigher->owed_us = -most_ahead_us;
    }
    if (place == INTERRUPTED_IN_KERNEL && weight.sampled_us && !weigher->is_user_only) {
        weight.is_in_kernel = tick->is_fast || claim_kernel_time(weigher, weight.sampled_us);
    }
    weigher->left_us = weigher->owed_us;
    weight.clocked_us = elapsed_us;
    return weight;
}

static struct weight fast_weight(struct weigher *weigher, uint32_t weight_us,
                                 enum interruption place)
{
    if (place == INTERRUPTED_BY_UNBLOCKING || place == INTERRUPTED_PERHAPS_LATE) {
        return (struct weight){0}; /* the tick that waited with it tells how long that was */
    }
    weigher->owed_us -= weight_us;
    return (struct weight){.sampled_us = weight_us};
}

struct weight weigh_fast_signal(struct weigher *weigher, uint32_t period_us,
                                enum interruption place)
{
    /* Setting the period began it afresh, on average halfway through. */
    bool is_new = weigher->pace.period_us && !weigher->has_whole_period;
    weigher->has_whole_period = true;
    return fast_weight(weigher, is_new ? period_us + period_us / 2 : period_us, place);
}

struct weight weigh_early_signal(struct weigher *weigher, uint32_t period_us, uint64_t cpu_us,
                                 enum interruption place)
{
    uint64_t reach_us = cpu_us - weigher->start_cpu_us + period_us / 2;
    if (reach_us < weigher->due_us) {
        return (struct weight){0};
    }
    uint64_t late_us = (reach_us - weigher->due_us) % weigher->pace.period_us;
    weigher->due_us = reach_us - late_us + weigher->pace.period_us;
    /* If the nearest one fell in the kernel and never came, this one must not take its time. */
    return fast_weight(weigher, late_us < period_us ? weigher->pace.period_us : 0, place);
}
