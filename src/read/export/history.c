#include "export/history.h"

#include "base/compare.h"

#include <stdlib.h>

static struct history_thread *find_thread(struct history *history, const struct prof_event *event)
{
    struct history_thread wanted = {.key = {event->thread->process_key, event->thread->serial}};
    struct history_thread *thread =
        table_row(&history->threads, &wanted.key, sizeof wanted.key, sizeof wanted);
    if (!thread->info) {
        thread->recording = event->recording;
    }
    thread->info = event->thread;
    return thread;
}

static void widen(struct history *history, int64_t start_ns, int64_t end_ns)
{
    bool is_empty = history->count == 0 && history->pass_count == 0;
    if (is_empty || start_ns < history->first_ns) {
        history->first_ns = start_ns;
    }
    if (is_empty || end_ns > history->last_ns) {
        history->last_ns = end_ns;
    }
}

static void add_pass(struct history *history, const struct prof_event *event,
                     const struct prof_tags *tags)
{
    widen(history, event->span->start_ns, event->time_ns);
    history->passes = pool_reserve(history->passes, &history->pass_capacity,
                                   history->pass_count + 1, sizeof *history->passes);
    history->passes[history->pass_count++] = (struct history_pass){
        *event->span, event->time_ns, tags, row_number(find_thread(history, event))};
}

/* For the moment that was added last. */
static void add_inclusions(struct history *history, const struct prof_event *event)
{
    for (uint32_t i = 0; event->span_ids && i < event->tags->region_count; i++) {
        history->inclusions = pool_reserve(history->inclusions, &history->inclusion_capacity,
                                           history->inclusion_count + 1, sizeof(struct inclusion));
        history->inclusions[history->inclusion_count++] = (struct inclusion){
            {event->thread->process_key, event->span_ids[i]}, history->count - 1};
    }
}

static void add_moment(struct history *history, struct moment moment, int64_t end_ns)
{
    widen(history, moment.time_ns, end_ns);
    history->moments =
        pool_reserve(history->moments, &history->capacity, history->count + 1, sizeof moment);
    history->moments[history->count++] = moment;
}

static void add_event(struct history *history, const struct prof_event *event,
                      const struct prof_tags *tags, uint64_t amount, uint64_t wait_ns)
{
    struct history_thread *thread = find_thread(history, event);
    struct history_wait wait = {.mode = event->mode};
    if (event->type == PROF_EVENT_WAIT) {
        wait = (struct history_wait){event->lock_address, event->code, event->holder_tid,
                                     event->is_on_disk, PROF_MODE_UNKNOWN};
    }
    struct moment moment = {
        .time_ns = event->time_ns,
        .ns = amount,
        .variance = event->weight_variance,
        .number = event->number,
        .node = stack_tree_add(&history->tree, event->stack),
        .thread = row_number(thread),
        .tags = table_add_pointer(&history->tags, tags),
        .recording = table_add_pointer(&history->recordings, event->recording),
        .wait = table_add(&history->waits, &wait, sizeof wait),
        .type = (uint8_t)event->type,
    };
    if (amount > 0) {
        thread->cpu_ns += amount;
        add_moment(history, moment, event->time_ns);
    }
    if (wait_ns > 0) {
        if (__builtin_sub_overflow(event->time_ns, wait_ns, &moment.time_ns)) {
            moment.time_ns = INT64_MIN;
        }
        moment.ns = wait_ns;
        moment.is_waiting = true;
        add_moment(history, moment, event->time_ns);
    }
}

int history_load(struct history *history, struct export_source *source, place_of_frame *place_of,
                 bool with_waits)
{
    *history = (struct history){.metric = source->metric};
    stack_tree_init(&history->tree, place_of);
    for (const struct prof_event *event; (event = source_next(source));) {
        uint64_t wait_ns = with_waits ? event->wait_ns : 0;
        uint64_t amount = metric_is_of_heap(source->metric) ? event->weight_ns : event->cpu_ns;
        if (amount == 0 && wait_ns == 0 && !event->span) {
            continue;
        }
        const struct prof_tags *tags = prof_reader_keep_tags(source->reader);
        pool_require(tags);
        if (event->span) {
            add_pass(history, event, tags);
            continue;
        }
        add_event(history, event, tags, amount, wait_ns);
        if (source->wants_inclusions) {
            add_inclusions(history, event);
        }
    }
    return source->error;
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct moment *a = left;
    const struct moment *b = right;
    return then_by(COMPARE(a->thread, b->thread),
                   then_by(COMPARE(a->time_ns, b->time_ns), a->is_waiting - b->is_waiting));
}

static int by_thread_and_start(const void *left, const void *right)
{
    const struct history_pass *a = left;
    const struct history_pass *b = right;
    return then_by(COMPARE(a->thread, b->thread), COMPARE(a->span.start_ns, b->span.start_ns));
}

static void sort_passes(struct history *history)
{
    if (history->pass_count > 0) {
        qsort(history->passes, history->pass_count, sizeof *history->passes, by_thread_and_start);
    }
    for (size_t i = 0; i < history->pass_count; i++) {
        struct history_thread *thread = history->threads.rows[history->passes[i].thread];
        if (thread->pass_count++ == 0) {
            thread->passes = &history->passes[i];
        }
    }
}

void history_sort_by_time(struct history *history)
{
    sort_passes(history);
    if (history->count > 0) {
        qsort(history->moments, history->count, sizeof *history->moments, by_thread_and_time);
    }
    for (size_t i = 0; i < history->count; i++) {
        struct history_thread *thread = history->threads.rows[history->moments[i].thread];
        if (thread->moment_count++ == 0) {
            thread->moments = &history->moments[i];
        }
    }
}

uint32_t history_busiest_thread(const struct history *history)
{
    const struct history_thread *busiest = NULL;
    for (uint32_t i = 0; i < history->threads.count; i++) {
        const struct history_thread *thread = history->threads.rows[i];
        if (!busiest || thread->cpu_ns > busiest->cpu_ns) {
            busiest = thread;
        }
    }
    return busiest ? row_number(busiest) : 0;
}
