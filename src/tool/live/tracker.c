#include "live/tracker.h"

#include "base/clock.h"
#include "base/pool.h"

#include <string.h>

#define MS INT64_C(1000000)

/* The log has whole microseconds. */
#define ROUNDING_NS 3000
/* Holders are read at different moments, so waits must overlap this long to prove a deadlock. */
#define SHORTEST_DEADLOCK_NS (50 * MS)
/* A longer time with no event, as in a pause, a loss or a stop, may hide anything. */
#define LONGEST_SILENCE_NS (200 * MS)
/* Less waiting time than this, if it has no place, may be the noise of reading clocks. */
#define SHORTEST_BREAK_NS (40 * NS_PER_MS)
#define PRESUMED_KILLED_NS (60000 * MS)
/* A state that seems to start this close to the start of the recording may have been there before.
 */
#define START_SLACK_NS (20 * MS)

const char *state_kind_text(enum state_kind kind)
{
    static const char *const texts[] = {
        [STATE_NONE] = "unknown",        [STATE_RUNNING] = "running",
        [STATE_QUEUED] = "runnable",     [STATE_BLOCKED] = "blocked",
        [STATE_SPINNING] = "spinning",   [STATE_ON_MUTEX] = "on a mutex",
        [STATE_DEADLOCKED] = "DEADLOCK",
    };
    return texts[kind];
}

static bool comes_before(const struct prof_thread_info *left, const struct prof_thread_info *right)
{
    return left->process_key != right->process_key ? left->process_key < right->process_key
                                                   : left->serial < right->serial;
}

/* Returns where the thread is in the list, having added it if it was not. */
static size_t find_or_add(struct tracker *tracker, const struct prof_thread_info *thread)
{
    size_t low = 0;
    size_t high = tracker->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (comes_before(tracker->threads[middle]->thread, thread)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == tracker->count || comes_before(thread, tracker->threads[low]->thread)) {
        size_t size = sizeof(struct tracked_thread *);
        tracker->threads =
            pool_reserve(tracker->threads, &tracker->capacity, tracker->count + 1, size);
        memmove(tracker->threads + low + 1, tracker->threads + low,
                (tracker->count++ - low) * size);
        tracker->threads[low] = pool_alloc(1, sizeof **tracker->threads);
    }
    tracker->threads[low]->thread = thread;
    return low;
}

const struct tracked_thread *tracker_holder(const struct tracker *tracker,
                                            const struct thread_state *state)
{
    for (size_t i = tracker->count; state->holder_tid && i > 0; i--) {
        const struct prof_thread_info *other = tracker->threads[i - 1]->thread;
        if (other->tid == state->holder_tid && other->process_key == state->thread->process_key) {
            return tracker->threads[i - 1];
        }
    }
    return NULL;
}

static bool is_blocked(const struct tracked_thread *thread)
{
    return thread->wait.state.kind && thread->wait.state.end_ns >= thread->work.end_ns;
}

/* Whether following the holders leads back to the thread, all of them waiting at the same time. */
static bool is_deadlocked(const struct tracker *tracker, const struct tracked_thread *thread)
{
    int64_t from_ns = INT64_MIN;
    int64_t to_ns = INT64_MAX;
    const struct tracked_thread *link = thread;
    const struct tracked_thread *mark = NULL; /* meeting it again shows a circle of other threads */
    for (size_t steps = 1; link && link != mark && link->wait.state.holder_tid; steps++) {
        mark = (steps & (steps - 1)) == 0 ? link : mark;
        from_ns = link->holder_since_ns > from_ns ? link->holder_since_ns : from_ns;
        to_ns = link->wait.state.end_ns < to_ns ? link->wait.state.end_ns : to_ns;
        link = tracker_holder(tracker, &link->wait.state);
        if (link == thread) {
            return to_ns - from_ns >= SHORTEST_DEADLOCK_NS;
        }
    }
    return false;
}

static struct thread_state state_of_loop(const struct tracked_thread *thread,
                                         const struct loop_level *level, int64_t end_ns)
{
    return (struct thread_state){
        .kind = STATE_SPINNING,
        .thread = thread->thread,
        .stack = level->stack,
        .tags = thread->loop_tags,
        .start_ns = level->since_ns,
        .end_ns = end_ns,
        .began_unseen = level->since_ns <= thread->recording->start_ns + START_SLACK_NS,
    };
}

struct thread_state tracker_state(const struct tracker *tracker,
                                  const struct tracked_thread *thread)
{
    struct thread_state state = thread->work;
    const struct loop_level *level = loop_current(&thread->loop, tracker->shortest_stall_ns);
    if (is_blocked(thread)) {
        state = thread->wait.state;
        state.kind = is_deadlocked(tracker, thread) ? STATE_DEADLOCKED : state.kind;
    } else if (level) {
        state = state_of_loop(thread, level, state.end_ns);
    }
    state.thread = thread->thread;
    return state;
}

struct reporting {
    const struct tracker *tracker;
    const struct tracked_thread *thread;
    bool is_unfinished;
};

static void report_loop(void *argument, const struct loop_level *level, int64_t end_ns)
{
    const struct reporting *reporting = argument;
    struct stall stall = {
        .state = state_of_loop(reporting->thread, level, end_ns),
        .is_unfinished = reporting->is_unfinished,
    };
    if (reporting->tracker->on_stall) {
        reporting->tracker->on_stall(reporting->tracker->argument, &stall);
    }
}

static void end_loop(const struct tracker *tracker, struct tracked_thread *thread,
                     bool is_unfinished)
{
    struct reporting reporting = {tracker, thread, is_unfinished};
    loop_end(&thread->loop,
             &(struct loop_listener){tracker->shortest_stall_ns, report_loop, &reporting});
}

static void report_wait(const struct tracker *tracker, const struct tracked_thread *thread,
                        bool is_unfinished)
{
    struct stall stall = thread->wait;
    if (!tracker->on_stall || !stall.state.kind ||
        stall.state.end_ns - stall.state.start_ns < tracker->shortest_stall_ns) {
        return;
    }
    stall.state.thread = thread->thread;
    stall.is_unfinished = is_unfinished;
    if (is_unfinished && is_deadlocked(tracker, thread)) {
        stall.state.kind = STATE_DEADLOCKED; /* a circle that a time-out broke was none */
    }
    tracker->on_stall(tracker->argument, &stall);
}

static struct thread_state state_of_event(const struct prof_event *event,
                                          const struct prof_tags *tags, enum state_kind kind,
                                          uint64_t length_ns)
{
    return (struct thread_state){
        .kind = kind,
        .thread = event->thread,
        .stack = event->stack,
        .tags = tags,
        .start_ns = event->time_ns - (int64_t)length_ns,
        .end_ns = event->time_ns,
        .lock_address = event->lock_address,
    };
}

static int64_t overlap_ns(const struct thread_state *left, const struct thread_state *right)
{
    int64_t start_ns = left->start_ns > right->start_ns ? left->start_ns : right->start_ns;
    return (left->end_ns < right->end_ns ? left->end_ns : right->end_ns) - start_ns;
}

/* Of all that holders were seen doing, keeps what took the largest part of the wait. */
static void note_holder(const struct tracker *tracker, struct tracked_thread *thread)
{
    struct stall *wait = &thread->wait;
    const struct tracked_thread *holder =
        tracker->on_stall ? tracker_holder(tracker, &wait->state) : NULL;
    if (!holder) {
        return;
    }
    struct thread_state doing = tracker_state(tracker, holder);
    if (!wait->holder.kind ||
        overlap_ns(&doing, &wait->state) > overlap_ns(&wait->holder, &wait->state)) {
        wait->holder = doing;
    }
}

static void add_wait(struct tracker *tracker, struct tracked_thread *thread,
                     const struct prof_event *event, const struct prof_tags *tags)
{
    struct thread_state *state = &thread->wait.state;
    bool goes_on = state->kind && state->stack == event->stack &&
                   event->age_ns + ROUNDING_NS >= thread->wait_age_ns + event->wait_ns;
    if (!goes_on) {
        report_wait(tracker, thread, false);
        enum state_kind kind = event->code == PROF_WAIT_ON_MUTEX ? STATE_ON_MUTEX : STATE_BLOCKED;
        thread->wait = (struct stall){.state = state_of_event(event, tags, kind, event->age_ns)};
        state->began_unseen = state->start_ns <= event->recording->start_ns + START_SLACK_NS;
    }
    if (event->holder_tid && event->holder_tid != state->holder_tid) {
        int64_t piece_start_ns = event->time_ns - (int64_t)event->wait_ns;
        thread->holder_since_ns =
            piece_start_ns > state->start_ns ? piece_start_ns : state->start_ns;
        state->holder_tid = event->holder_tid;
    }
    state->end_ns = event->time_ns;
    thread->wait_age_ns = event->age_ns;
    note_holder(tracker, thread);
    /* The last piece of a wait may come after the first samples that follow it. */
    if (thread->loop.depth && event->time_ns > thread->loop.levels[0].since_ns) {
        end_loop(tracker, thread, false);
    }
}

static void add_sample(struct tracker *tracker, struct tracked_thread *thread,
                       const struct prof_event *event, const struct prof_tags *tags)
{
    int64_t silence_ns = event->time_ns - (int64_t)event->cpu_ns - thread->explained_until_ns;
    if (tags != thread->loop_tags || silence_ns > LONGEST_SILENCE_NS ||
        silence_ns > tracker->shortest_stall_ns / 2) {
        end_loop(tracker, thread, false);
    }
    thread->loop_tags = tags;
    thread->explained_until_ns = event->time_ns;
    struct reporting reporting = {tracker, thread, false};
    loop_add_sample(&thread->loop, event,
                    &(struct loop_listener){tracker->shortest_stall_ns, report_loop, &reporting});
    thread->work = state_of_event(event, tags, STATE_RUNNING, event->cpu_ns);
}

static void add_queue_time(struct tracked_thread *thread, const struct prof_event *event,
                           const struct prof_tags *tags)
{
    thread->explained_until_ns += (int64_t)event->wait_ns;
    if (event->time_ns - (int64_t)event->wait_ns >= thread->work.end_ns) {
        thread->work = state_of_event(event, tags, STATE_QUEUED, event->wait_ns);
    }
}

static void remove_thread(struct tracker *tracker, size_t index)
{
    loop_release(&tracker->threads[index]->loop);
    pool_free(tracker->threads[index]);
    memmove(tracker->threads + index, tracker->threads + index + 1,
            (--tracker->count - index) * sizeof(struct tracked_thread *));
}

void tracker_add(struct tracker *tracker, const struct prof_event *event,
                 const struct prof_tags *tags)
{
    bool is_end = event->type == PROF_EVENT_THREAD_END;
    if (!is_end && event->type != PROF_EVENT_WAIT && event->type != PROF_EVENT_SAMPLE) {
        return;
    }
    size_t index = find_or_add(tracker, event->thread);
    struct tracked_thread *thread = tracker->threads[index];
    thread->recording = event->recording;
    if (is_end) {
        end_loop(tracker, thread, false);
        report_wait(tracker, thread, false);
        remove_thread(tracker, index);
    } else if (event->type == PROF_EVENT_SAMPLE) {
        add_sample(tracker, thread, event, tags);
    } else if (event->code == PROF_WAIT_FOR_CPU) {
        add_queue_time(thread, event, tags);
    } else if (event->age_ns) {
        add_wait(tracker, thread, event, tags);
    } else if (event->wait_ns >= SHORTEST_BREAK_NS) {
        end_loop(tracker, thread, false); /* it is what is left of several waits */
    }
}

static bool has_ended(const struct prof_recording_info *recording)
{
    return recording->end_reason && recording->end_reason != PROF_END_SEGMENT;
}

/* A recording that ends in good order reports every wait up to that moment. */
bool tracker_waits_to_the_end(const struct tracked_thread *thread)
{
    const struct prof_recording_info *recording = thread->recording;
    return is_blocked(thread) &&
           (!has_ended(recording) || thread->wait.state.end_ns >= recording->end_ns - ROUNDING_NS);
}

void tracker_forget_ended(struct tracker *tracker, int64_t before_ns)
{
    for (size_t i = tracker->count; i > 0; i--) {
        const struct prof_recording_info *recording = tracker->threads[i - 1]->recording;
        int64_t patience_ns = has_ended(recording) ? 0 : PRESUMED_KILLED_NS;
        if (recording->end_ns + patience_ns < before_ns) {
            remove_thread(tracker, i - 1);
        }
    }
}

void tracker_finish(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->count; i++) {
        struct tracked_thread *thread = tracker->threads[i];
        report_wait(tracker, thread, tracker_waits_to_the_end(thread));
        end_loop(tracker, thread, true);
    }
    while (tracker->count) {
        remove_thread(tracker, tracker->count - 1);
    }
    pool_free(tracker->threads);
    tracker->threads = NULL;
    tracker->capacity = 0;
}
