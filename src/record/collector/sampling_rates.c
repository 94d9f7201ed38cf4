#include "collector/sampling_rates.h"

#include "base/failure.h"
#include "base/gvisor.h"
#include "collector/thread_timers.h"
#include "sampler/handler.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    /* With more threads than this, only those that turn out busy get a perf event. */
    FEW_THREADS = 32,
    /* Keeps the walks of the deepest stacks to a small share of a thread's time. */
    MOST_FRAMES_PER_SECOND = 512 * 10000,
};

static struct rates_state *const rates = &collector.run.rates;

void rates_publish_depth(void)
{
    atomic_store_explicit(&sampler.wants_python, recorder.demand.with_python > 0,
                          memory_order_relaxed); /* python_is_sampled */
    atomic_store_explicit(&sampler.max_depth, demanded_depth(),
                          memory_order_relaxed); /* take_sample */
}

static uint32_t highest_safe_rate(void)
{
    uint32_t depth = demanded_depth();
    return depth ? MOST_FRAMES_PER_SECOND / depth : 0;
}

/* For NULL, the rate of the recordings that cover every thread. */
static uint32_t wanted_rate(const struct thread *thread)
{
    uint32_t hz = demanded_process_hz();
    bool may_be_chosen = thread && recorder.demand.with_chosen_threads > 0;
    for (const struct recording *each = recordings_first(); each && may_be_chosen;
         each = each->next) {
        if (recording_is_active(each) && recording_covers(each, thread) && each->options.hz > hz) {
            hz = each->options.hz;
        }
    }
    uint32_t highest = highest_safe_rate();
    return hz < highest ? hz : highest;
}

uint32_t rate_for_new_threads(void)
{
    return rates->is_handler_replaced ? 0 : rates->process_hz;
}

bool rates_are_ready_for(const struct recording *recording)
{
    if (rates->is_handler_replaced) {
        return false;
    }
    if (!(recording->options.flags & PROF_THIS_THREAD)) {
        return rates->is_uniform && rates->process_hz == wanted_rate(NULL);
    }
    const struct thread *caller = thread_find((pid_t)syscall(SYS_gettid));
    return caller && caller->hz == wanted_rate(caller);
}

static void note_unsafe_timers(struct recording *recording)
{
    if (timer_safety() == TIMERS_SAFE_IN_USER_CODE) {
        recording_note(recording, SHORTCOMING_UNSAFE_TIMERS, 0,
                       "time in system calls and page faults has no stacks, as this kernel's "
                       "timers would cause EINTR there; use Linux " CPU_FIRST_SAFE_TIMERS
                       " or later");
    } else if (timer_safety() == TIMERS_INTERRUPT) {
        recording_note(recording, SHORTCOMING_UNSAFE_TIMERS, 0,
                       "sampling can make blocking calls fail with EINTR under gVisor; record only "
                       "programs that retry them");
    }
}

void rates_note_shortcomings(struct recording *recording)
{
    note_unsafe_timers(recording);
    if (rates->fast_clock_error && is_above_tick_rate(recording->options.hz)) {
        char text[FAILURE_TEXT_SIZE];
        const char *remedy =
            rates->fast_clock_error == EMFILE
                ? "descriptors are scarce; raise ulimit -n, and allow close_range"
            : rates->fast_clock_error == EDQUOT ? "too few signals can be pending; raise ulimit -i"
            : is_gvisor()                       ? "gVisor has none"
                          : "allow perf_event_open, with kernel.perf_event_paranoid at 2 or less";
        snprintf(
            text, sizeof text,
            "some threads are sampled only on the kernel's tick, as perf events failed (%s): %s",
            errno_text(rates->fast_clock_error), remedy);
        recording_note(recording, SHORTCOMING_NO_FAST_CLOCK, NS_PER_SECOND / tick_ns(), text);
    }
    if (recording->options.hz > highest_safe_rate()) {
        recording_note(recording, SHORTCOMING_TOO_DEEP_FOR_RATE, highest_safe_rate(),
                       "the rate is lowered so that the deepest stacks cannot starve the program; "
                       "lower max_depth to keep it");
    }
    if (rates->is_handler_replaced) {
        recording_note(
            recording, SHORTCOMING_HANDLER_REPLACED, 0,
            "sampling stopped when the program installed its own handler for the sampling "
            "signal; set PROF_SIGNAL to another one");
    }
}

void rates_note_missed_threads(struct recording *recording, bool is_last)
{
    uint64_t count = collector.run.timers.missed - recording->missed_before;
    bool is_due = is_last ? count > recording->missed_noted
                          : count > 2 * recording->missed_noted &&
                                clock_now() > recording->start_ns + NS_PER_SECOND;
    if (is_due) {
        char text[FAILURE_TEXT_SIZE];
        snprintf(text, sizeof text,
                 "%" PRIu64 " %s missed for want of a timer, as the program is left room under its "
                 "limit on pending signals; raise ulimit -i",
                 count, count == 1 ? "thread was" : "threads were");
        recording->missed_noted = count;
        recording->notes_given &= ~(1U << SHORTCOMING_NO_TIMERS);
        recording_note(recording, SHORTCOMING_NO_TIMERS, 0, text);
    }
}

static void note_to_all(void)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        rates_note_shortcomings(each);
    }
}

void rates_speed_up(struct thread *thread)
{
    int result = thread_add_fast_clock(thread);
    rates->has_fast_clocks |= thread->fast_fd >= 0 && is_above_tick_rate(thread->hz);
    if (result != 0 && result != -ESRCH) {
        rates->fast_clock_error = -result;
        note_to_all();
    }
}

void rates_apply(bool ends_lingering)
{
    if (rates->is_handler_replaced) {
        return;
    }
    if (ends_lingering || wanted_rate(NULL)) {
        rates->process_hz = wanted_rate(NULL);
    }
    rates->is_uniform = true;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        uint32_t hz = wanted_rate(thread);
        if (hz == 0 && !ends_lingering) {
            hz = thread->hz ? thread->hz : rates->process_hz;
        }
        if (hz != thread->hz) {
            thread_set_rate(thread, hz);
        }
        if (threads_count() <= FEW_THREADS || hz != rates->process_hz) {
            rates_speed_up(thread);
        }
        rates->is_uniform &= hz == rates->process_hz;
    }
}

static void stop_timers(void)
{
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        thread_stop_timer(thread);
    }
}

static void restart_timers(enum loss_reason reason)
{
    rates->is_handler_replaced = false;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        thread_restart_timer(thread, reason);
    }
}

void rates_move_to_reserved_signal(void *unused)
{
    (void)unused;
    if (sampling_signal() == RESERVED_SIGNAL) {
        return; /* two threads have asked */
    }
    stop_timers();
    signal_move_to_reserved();
    rates->is_handler_replaced = handler_install() != 0;
    if (!rates->is_handler_replaced) {
        restart_timers(LOSS_NOT_COVERED);
    }
}

void rates_check_handler(void)
{
    enum handler_state state = handler_restore();
    if (state == HANDLER_REPLACED && sampler.is_never_blocked &&
        sampling_signal() != RESERVED_SIGNAL) {
        rates_move_to_reserved_signal(NULL); /* by a way that nothing interposes */
    } else if (state == HANDLER_REPLACED && !rates->is_handler_replaced) {
        rates->is_handler_replaced = true;
        stop_timers();
        note_to_all();
    } else if (state == HANDLER_RESTORED ||
               (state == HANDLER_INTACT && rates->is_handler_replaced)) {
        restart_timers(LOSS_HANDLER_REPLACED);
    }
}

int rates_take_signal(void)
{
    rates->is_handler_replaced |=
        !handler_is_installed(); /* so the collector restarts the timers */
    return handler_install();
}

void rates_review_quota(void)
{
    const struct signal_quota *quota = &collector.run.timers.quota;
    bool has_fast_clocks = rates->has_fast_clocks || collector.run.missed_ticks.has_lease;
    timers_read_quota(sampling_signal() == RESERVED_SIGNAL && has_fast_clocks);
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (quota->limit && quota_spare_timers(quota) < 0) {
            thread_give_up_timer(thread);
        } else if (thread_is_paced(thread) && !timers_allow_fast_clock(thread->hz)) {
            thread_end_pacing(thread);
        } else if (thread->fast_fd >= 0 && !timers_allow_fast_clock(thread->hz)) {
            thread_restart_timer(thread, LOSS_NOT_COVERED);
        }
    }
    for (struct recording *each = recordings_first(); each; each = each->next) {
        rates_note_missed_threads(each, false);
    }
}
