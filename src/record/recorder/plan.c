#include "recorder/plan.h"

#include "base/failure.h"
#include "base/own_thread.h"
#include "sampler/handler.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    /* With more threads than this, only those that turn out busy get a perf event. */
    FEW_THREADS = 32,
    /* Keeps the walks of the deepest stacks to a small share of a thread's time. */
    MOST_FRAMES_PER_SECOND = 512 * 10000,
};

static struct {
    uint32_t process_hz; /* for every thread */
    bool is_uniform;     /* no thread has another rate */
    bool is_handler_replaced;
    bool has_fast_clocks;
    int fast_clock_error; /* EDQUOT: there is too little room for their signals to queue */
} plan;

static uint32_t deepest_walk(void)
{
    uint32_t depth = 0;
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (recording_is_active(each) && each->options.max_depth > depth) {
            depth = each->options.max_depth;
        }
    }
    return depth;
}

void plan_publish_depth(void)
{
    atomic_store_explicit(&sampler.max_depth, deepest_walk(),
                          memory_order_relaxed); /* take_sample */
}

static uint32_t highest_safe_rate(void)
{
    uint32_t depth = deepest_walk();
    return depth ? MOST_FRAMES_PER_SECOND / depth : 0;
}

/* For NULL, the rate of the recordings that cover every thread. */
static uint32_t wanted_rate(const struct thread *thread)
{
    uint32_t hz = 0;
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (recording_is_active(each) && recording_covers(each, thread) && each->options.hz > hz) {
            hz = each->options.hz;
        }
    }
    uint32_t highest = highest_safe_rate();
    return hz < highest ? hz : highest;
}

uint32_t plan_rate_for_new_threads(void)
{
    return plan.is_handler_replaced ? 0 : plan.process_hz;
}

bool plan_is_ready_for(const struct recording *recording)
{
    if (plan.is_handler_replaced) {
        return false;
    }
    if (!(recording->options.flags & PROF_THIS_THREAD)) {
        return plan.is_uniform && plan.process_hz == wanted_rate(NULL);
    }
    const struct thread *caller = thread_find((pid_t)syscall(SYS_gettid));
    return caller && caller->hz == wanted_rate(caller);
}

void plan_note_shortcomings(struct recording *recording)
{
    if (plan.fast_clock_error && is_above_tick_rate(recording->options.hz)) {
        char text[FAILURE_TEXT_SIZE];
        const char *remedy =
            plan.fast_clock_error == EMFILE
                ? "descriptors are scarce; raise ulimit -n, and allow close_range"
            : plan.fast_clock_error == EDQUOT
                ? "too few signals can be pending; raise ulimit -i"
                : "allow perf_event_open, with kernel.perf_event_paranoid at 2 or less";
        snprintf(
            text, sizeof text,
            "some threads are sampled only on the kernel's tick, as perf events failed (%s): %s",
            errno_text(plan.fast_clock_error), remedy);
        recording_note(recording, SHORTCOMING_NO_FAST_CLOCK, NS_PER_SECOND / tick_ns(), text);
    }
    if (recording->options.hz > highest_safe_rate()) {
        recording_note(recording, SHORTCOMING_TOO_DEEP_FOR_RATE, highest_safe_rate(),
                       "the rate is lowered so that the deepest stacks cannot starve the program; "
                       "lower max_depth to keep it");
    }
    if (plan.is_handler_replaced) {
        recording_note(
            recording, SHORTCOMING_HANDLER_REPLACED, 0,
            "sampling stopped when the program installed its own handler for the sampling "
            "signal; set PROF_SIGNAL to another one");
    }
}

void plan_note_missed_threads(struct recording *recording, bool is_last)
{
    uint64_t count = threads_missed() - recording->missed_before;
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
        plan_note_shortcomings(each);
    }
}

static bool may_queue_signals(uint32_t hz)
{
    return sampling_signal() != RESERVED_SIGNAL ||
           quota_allows_queueing(threads_quota(), (uint64_t)hz * own_threads_core_count());
}

void plan_speed_up(struct thread *thread)
{
    int result = thread_add_fast_clock(thread, may_queue_signals(thread->hz));
    plan.has_fast_clocks |= thread->fast_fd >= 0;
    if (result != 0 && result != -ESRCH) {
        plan.fast_clock_error = -result;
        note_to_all();
    }
}

void plan_apply(bool ends_lingering)
{
    if (plan.is_handler_replaced) {
        return;
    }
    if (ends_lingering || wanted_rate(NULL)) {
        plan.process_hz = wanted_rate(NULL);
    }
    plan.is_uniform = true;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        uint32_t hz = wanted_rate(thread);
        if (hz == 0 && !ends_lingering) {
            hz = thread->hz ? thread->hz : plan.process_hz;
        }
        if (hz != thread->hz) {
            thread_set_rate(thread, hz);
        }
        if (threads_count() <= FEW_THREADS || hz != plan.process_hz) {
            plan_speed_up(thread);
        }
        plan.is_uniform &= hz == plan.process_hz;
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
    plan.is_handler_replaced = false;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        thread_restart_timer(thread, reason);
    }
}

void plan_move_to_reserved_signal(void *unused)
{
    (void)unused;
    if (sampling_signal() == RESERVED_SIGNAL) {
        return; /* two threads have asked */
    }
    stop_timers();
    signal_move_to_reserved();
    plan.is_handler_replaced = handler_install() != 0;
    if (!plan.is_handler_replaced) {
        restart_timers(LOSS_NOT_COVERED);
    }
}

void plan_check_handler(void)
{
    enum handler_state state = handler_restore();
    if (state == HANDLER_REPLACED && sampler.is_never_blocked &&
        sampling_signal() != RESERVED_SIGNAL) {
        plan_move_to_reserved_signal(NULL); /* by a way that nothing interposes */
    } else if (state == HANDLER_REPLACED && !plan.is_handler_replaced) {
        plan.is_handler_replaced = true;
        stop_timers();
        note_to_all();
    } else if (state == HANDLER_RESTORED || (state == HANDLER_INTACT && plan.is_handler_replaced)) {
        restart_timers(LOSS_HANDLER_REPLACED);
    }
}

int plan_take_signal(void)
{
    plan.is_handler_replaced |= !handler_is_installed(); /* so the collector restarts the timers */
    return handler_install();
}

void plan_review_quota(void)
{
    threads_read_quota(sampling_signal() == RESERVED_SIGNAL && plan.has_fast_clocks);
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (threads_quota()->limit && quota_spare_timers(threads_quota()) < 0) {
            thread_give_up_timer(thread);
        } else if (thread->fast_fd >= 0 && !may_queue_signals(thread->hz)) {
            thread_restart_timer(thread, LOSS_NOT_COVERED);
        }
    }
    for (struct recording *each = recordings_first(); each; each = each->next) {
        plan_note_missed_threads(each, false);
    }
}

bool plan_is_handler_replaced(void)
{
    return plan.is_handler_replaced;
}

void plan_reset(void)
{
    memset(&plan, 0, sizeof plan);
}
