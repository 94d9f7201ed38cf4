#include "live/model.h"

#include "base/clock.h"
#include "base/pool.h"
#include "command/names.h"

#include <stdio.h>

#define LONGEST_READ_NS (100 * NS_PER_MS)

/* The library reports a wait that lasts this often at least, and its end at once. */
#define SILENCE_NS INT64_C(2000000000)
#define SILENCE_PER_THREAD_NS INT64_C(6000000)

enum { EVENTS_BETWEEN_CLOCKS = 1024 };

static void drop_snapshot(struct model *model)
{
    pool_free(model->snapshot.buckets);
    pool_free(model->snapshot.threads);
    pass_snapshot_free(&model->snapshot.passes);
    model->snapshot = (struct snapshot){0};
}

static void forget_events(struct model *model)
{
    drop_snapshot(model);
    tracker_finish(&model->tracker);
    pass_window_clear(&model->passes);
    aggregate_clear(&model->aggregate);
}

int model_open(struct model *model, const struct invocation *invocation)
{
    *model = (struct model){.tracker.shortest_stall_ns = STALL_NS};
    return feed_open(&model->feed, invocation);
}

void model_close(struct model *model)
{
    forget_events(model);
    feed_close(&model->feed);
}

static void add_event(struct model *model, const struct prof_event *event)
{
    if (event->span) {
        return; /* the histograms count it */
    }
    if (event->type == PROF_EVENT_BEGIN && model->feed.kind == FEED_PROCESS) {
        tracker_finish(&model->tracker); /* anything may have happened since the last connection */
    }
    if (event->type == PROF_EVENT_NOTE) {
        snprintf(model->note, sizeof model->note, "%s", event->text);
    }
    if (event->type == PROF_EVENT_LIVE) {
        return; /* each snapshot asks for them afresh */
    }
    bool has_waits =
        event->recording->is_wall && !metric_is_of_heap(model->feed.invocation->metric);
    model->has_waits |= has_waits;
    model->has_spans |= event->recording->has_spans;
    const struct prof_tags *tags = aggregate_keep_tags(&model->aggregate, event->tags);
    /* Filters by time let these two through, and they would stretch the time on show. */
    bool is_boundary = event->type == PROF_EVENT_BEGIN || event->type == PROF_EVENT_END;
    if (!is_boundary || !feed_is_filtered(&model->feed)) {
        aggregate_add(&model->aggregate, event, tags);
    }
    if (event->counts) {
        pass_window_add(&model->passes, event, tags);
    } else if (has_waits) {
        tracker_add(&model->tracker, event, tags);
    }
}

bool model_read(struct model *model, bool keeps_snapshot)
{
    if (model->feed.needs_restart || aggregate_is_full(&model->aggregate)) {
        if (keeps_snapshot) {
            return true;
        }
        forget_events(model);
    }
    if (model->feed.needs_restart) {
        feed_restart(&model->feed);
        model->has_waits = model->has_spans = false;
        model->note[0] = '\0';
    }
    uint64_t deadline_ns = clock_now() + LONGEST_READ_NS;
    const struct prof_event *event;
    for (size_t count = 1; (event = feed_next(&model->feed)); count++) {
        add_event(model, event);
        if (count % EVENTS_BETWEEN_CLOCKS == 0 && clock_now() >= deadline_ns) {
            return false;
        }
    }
    return true;
}

/* A wait goes on until the log says otherwise, so it is drawn out to the present. */
static struct thread_state present_state(const struct model *model,
                                         const struct tracked_thread *thread)
{
    struct thread_state state = tracker_state(&model->tracker, thread);
    int64_t last_ns = model->aggregate.last_ns;
    int64_t silence_ns = SILENCE_NS + (int64_t)model->tracker.count * SILENCE_PER_THREAD_NS;
    bool is_wait = state.kind == STATE_BLOCKED || state.kind >= STATE_ON_MUTEX;
    bool is_over = is_wait && !tracker_waits_to_the_end(thread);
    if (is_over || last_ns - state.end_ns > (is_wait ? silence_ns : SILENCE_NS)) {
        state.kind = STATE_NONE;
    } else if (is_wait) {
        state.end_ns = last_ns;
    }
    return state;
}

static void add_thread(struct model *model, const struct tracked_thread *thread)
{
    struct snapshot *snapshot = &model->snapshot;
    struct thread_row *row = &snapshot->threads[snapshot->thread_count++];
    row->state = present_state(model, thread);
    const struct tracked_thread *holder =
        row->state.kind >= STATE_ON_MUTEX ? tracker_holder(&model->tracker, &row->state) : NULL;
    if (holder) {
        row->holder = present_state(model, holder);
    }
    int64_t told_ns = tracker_state(&model->tracker, thread).end_ns;
    if (row->state.end_ns > told_ns) {
        int64_t recent_ns = told_ns > snapshot->since_ns ? told_ns : snapshot->since_ns;
        snapshot->buckets[snapshot->bucket_count++] = (struct bucket){
            .stack = row->state.stack,
            .thread = row->state.thread,
            .tags = row->state.tags,
            .total.wait_ns = (uint64_t)(row->state.end_ns - told_ns),
            .recent.wait_ns = (uint64_t)(row->state.end_ns - recent_ns),
        };
    }
}

/* The first that still runs, or else the last to end: a command outlasts its children. */
static const struct prof_recording_info *main_recording(const struct feed *feed)
{
    const struct prof_recording_info *last = NULL;
    const struct prof_recording_info *each;
    for (size_t i = 0; (each = prof_reader_recording(feed->reader, i)); i++) {
        if (!each->end_reason && feed->kind != FEED_PROCESS) {
            return each;
        }
        if (!last || each->end_ns >= last->end_ns) {
            last = each;
        }
    }
    return last;
}

/* A file tells its own age. A stream may come from a machine with another clock. */
static uint64_t age_of_data(const struct model *model)
{
    if (model->feed.kind != FEED_FILE) {
        return clock_now() - model->feed.last_event_ns;
    }
    int64_t age_ns = (int64_t)clock_read(CLOCK_REALTIME) - model->aggregate.last_ns;
    return age_ns > 0 ? (uint64_t)age_ns : 0;
}

static void replace_with_live_blocks(struct model *model)
{
    struct aggregate *aggregate = &model->aggregate;
    int64_t first_ns = aggregate->first_ns;
    int64_t last_ns = aggregate->last_ns;
    aggregate_clear(aggregate);
    int count = prof_reader_give_live(model->feed.reader);
    pool_require(count >= 0);
    const struct prof_event *event;
    while (count-- > 0 && prof_reader_next(model->feed.reader, &event) == PROF_NEXT_EVENT) {
        aggregate_add(aggregate, event, aggregate_keep_tags(aggregate, event->tags));
    }
    aggregate->first_ns = first_ns;
    aggregate->last_ns = last_ns;
}

void model_take_snapshot(struct model *model, int64_t window_ns)
{
    const struct aggregate *aggregate = &model->aggregate;
    drop_snapshot(model);
    if (!model->feed.reader || !aggregate->last_ns) {
        return;
    }
    if (metric_is_level(model->feed.invocation->metric)) {
        replace_with_live_blocks(model);
    }
    names_tell_apart(model->feed.reader);
    tracker_forget_ended(&model->tracker, aggregate->last_ns);
    size_t thread_count = model->tracker.count;
    int64_t since_ns = aggregate->last_ns - window_ns;
    const struct prof_reader_summary *summary = prof_reader_summarize(model->feed.reader);
    model->snapshot = (struct snapshot){
        .buckets = pool_alloc(aggregate->buckets.count + thread_count, sizeof(struct bucket)),
        .bucket_count = aggregate->buckets.count,
        .threads = pool_alloc(thread_count, sizeof(struct thread_row)),
        .first_ns = aggregate->first_ns,
        .since_ns = since_ns > aggregate->first_ns ? since_ns : aggregate->first_ns,
        .last_ns = aggregate->last_ns,
        .taken_ns = clock_now(),
        .age_ns = age_of_data(model),
        .totals = *summary->totals,
        .damaged_bytes = summary->damaged_bytes,
        .recording = main_recording(&model->feed),
        .has_waits = model->has_waits,
        .has_spans = model->has_spans,
        .passes = pass_window_copy(&model->passes, since_ns, aggregate->last_ns),
    };
    aggregate_copy(aggregate, model->snapshot.since_ns, model->snapshot.buckets);
    for (size_t i = 0; i < thread_count; i++) {
        add_thread(model, model->tracker.threads[i]);
    }
}
