#include "recorder/plan.h"

#include "base/failure.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"

#include <errno.h>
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
    int fast_clock_error;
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

static void note_to_all(void)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        plan_note_shortcomings(each);
    }
}

void plan_speed_up(struct thread *thread)
{
    int result = thread_add_fast_clock(thread);
    if (result != 0 && result != -ESRCH) {
        plan.fast_clock_error = -result;
        note_to_all();
    }
}

void plan_apply(bool ends_lingering)
{
    bool was_handler_replaced = plan.is_handler_replaced;
    plan.is_handler_replaced = was_handler_replaced && !handler_keep_installed();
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
        if (hz != thread->hz || was_handler_replaced) {
            thread_set_rate(thread, hz);
        }
        if (threads_count() <= FEW_THREADS || hz != plan.process_hz) {
            plan_speed_up(thread);
        }
        plan.is_uniform &= hz == plan.process_hz;
    }
}

void plan_check_handler(void)
{
    if (plan.is_handler_replaced || handler_keep_installed()) {
        return;
    }
    plan.is_handler_replaced = true;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        thread_stop_timer(thread);
    }
    note_to_all();
}

bool plan_is_handler_replaced(void)
{
    return plan.is_handler_replaced;
}

void plan_reset(void)
{
    memset(&plan, 0, sizeof plan);
}
