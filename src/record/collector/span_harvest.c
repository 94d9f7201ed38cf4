/* Counters are loaded relaxed: each stands alone. */
#include "collector/span_harvest.h"

#include "process/thread_state.h"
#include "sampler/span_store.h"
#include "sampler/span_timing.h"

#include <string.h>

#define HARVEST_INTERVAL_NS NS_PER_SECOND

/* So that a million idle connections, each within a region, do not fill the log. */
enum { MOST_OPEN_REPORTED = 256 };

static struct spans_state *const spans = &collector.run.spans;

static uint64_t load(_Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static uint64_t take(_Atomic uint64_t *counter)
{
    return load(counter) ? atomic_exchange_explicit(counter, 0, memory_order_relaxed) : 0;
}

void spans_apply(void)
{
    uint64_t threshold_ns = NEVER;
    uint64_t start_ns = NEVER;
    bool are_wanted = recorder.demand.running_with_spans > 0;
    for (const struct recording *each = recordings_first(); each && are_wanted; each = each->next) {
        if (each->state == RECORDING_RUNNING && each->options.flags & PROF_SPANS) {
            uint64_t wanted_ns = recording_span_threshold_ns(each);
            threshold_ns = wanted_ns < threshold_ns ? wanted_ns : threshold_ns;
            start_ns = each->start_ns < start_ns ? each->start_ns : start_ns;
        }
    }
    atomic_store_explicit(&span_settings.threshold_ns, threshold_ns, memory_order_relaxed);
    if (start_ns == NEVER || !span_session()) {
        spans->harvested_ns = start_ns;
        /* Pairs with span_session. */
        atomic_store_explicit(&span_settings.session, start_ns == NEVER ? 0 : start_ns,
                              memory_order_release);
    }
}

/* NULL for a place that is not filled yet. */
static struct span_store *store_at(uint32_t index)
{
    return atomic_load_explicit(&span_stores.all[index], memory_order_acquire); /* map_store */
}

static uint32_t store_count(void)
{
    return atomic_load_explicit(&span_stores.count, memory_order_relaxed);
}

/* A thread may have come and gone without being found, so the store has a name for it too. */
static const struct log_thread *thread_of(struct span_store *store)
{
    const struct thread *thread = thread_find((pid_t)store->thread.tid);
    if (thread) {
        store->thread.serial = thread->log.serial;
    } else if (!store->thread.serial) {
        store->thread.serial = ++recorder.last_serial;
    }
    return thread && thread->log.name[0] ? &thread->log : &store->thread;
}

static void deliver_kept(struct span_store *store)
{
    /* Stops at newer ones, or a busy thread could keep the collector to itself. */
    uint64_t began_ns = clock_now();
    size_t size;
    const struct kept_span *kept;
    while ((kept = ring_peek(&store->ring, &size)) && kept->end_ns <= began_ns) {
        struct log_event event = {
            .type = RECORD_SPAN,
            .time_ns = kept->end_ns,
            .thread = thread_of(store),
            .context = kept->context,
            .span = kept->span,
        };
        recordings_deliver_span(&event, NULL);
        ring_pop(&store->ring);
    }
}

/* Returns whether it has taken them all. */
static bool take_buckets(struct span_series *series, struct log_span_counts *counts,
                         struct log_bucket *buckets)
{
    for (uint32_t i = 0; i < SPAN_ROWS; i++) {
        /* Pairs with ensure_row. */
        struct span_row *row = atomic_load_explicit(&series->rows[i], memory_order_acquire);
        for (uint32_t j = 0; row && j < SPAN_ROW_SIZE; j++) {
            uint32_t count = atomic_load_explicit(&row->counts[j], memory_order_relaxed);
            if (count == row->reported[j]) {
                continue;
            }
            if (counts->bucket_count == FORMAT_MAX_BUCKETS) {
                return false;
            }
            buckets[counts->bucket_count++] =
                (struct log_bucket){i * SPAN_ROW_SIZE + j, count - row->reported[j]};
            row->reported[j] = count;
        }
    }
    return true;
}

/* The thread goes on meanwhile, so the total and the maximum may hold a span more or less than the
 * buckets do. They are kept within what the buckets allow, and the rest waits for the next time. */
static void take_total_and_max(struct span_series *series, struct log_span_counts *counts,
                               bool is_whole)
{
    uint64_t least_ns = 0;
    uint64_t most_ns = 0;
    for (uint32_t i = 0; i < counts->bucket_count; i++) {
        least_ns += counts->buckets[i].count * span_bucket_start(counts->buckets[i].index);
        most_ns += counts->buckets[i].count * span_bucket_start(counts->buckets[i].index + 1);
    }
    int64_t total_ns = is_whole ? (int64_t)(load(&series->total_ns) - series->reported_total_ns)
                                : (int64_t)(least_ns + most_ns) / 2;
    total_ns = total_ns < (int64_t)most_ns ? total_ns : (int64_t)most_ns;
    counts->total_ns = total_ns > (int64_t)least_ns ? (uint64_t)total_ns : least_ns;
    series->reported_total_ns += counts->total_ns;

    uint32_t highest = counts->buckets[counts->bucket_count - 1].index;
    uint64_t max_ns = is_whole ? take(&series->max_ns) : 0;
    counts->max_ns = span_bucket_of(max_ns) == highest ? max_ns : span_bucket_middle(highest);
}

static void deliver_series(struct span_store *store, struct span_series *series, uint64_t now_ns)
{
    struct log_bucket buckets[FORMAT_MAX_BUCKETS];
    uint64_t from_ns = store->harvested_ns ? store->harvested_ns : spans->harvested_ns;
    for (bool is_whole = false; !is_whole;) {
        struct log_span_counts counts = {
            .period_us = (now_ns - from_ns) / NS_PER_US,
            .dropped = load(&series->dropped) - series->reported_dropped,
            .buckets = buckets,
        };
        series->reported_dropped += counts.dropped;
        counts.longest_dropped_ns = counts.dropped ? take(&series->longest_dropped_ns) : 0;
        is_whole = take_buckets(series, &counts, buckets);
        if (counts.bucket_count) {
            take_total_and_max(series, &counts, is_whole);
        } else if (!counts.dropped) {
            return;
        }
        struct log_event event = {
            .type = RECORD_SPAN_COUNTS,
            .time_ns = now_ns,
            .thread = thread_of(store),
            .context = series->context,
            .counts = counts,
        };
        recordings_deliver_span(&event, NULL);
    }
}

static void visit_store(struct span_store *store, uint64_t now_ns, bool is_harvest)
{
    /* These pair with disown and begin_session, in this order: see take_over. */
    bool is_owned = atomic_load_explicit(&store->is_owned, memory_order_acquire);
    if (atomic_load_explicit(&store->session, memory_order_acquire) != span_session()) {
        return;
    }
    /* Another thread may have taken it over between those loads. */
    is_owned = is_owned || atomic_load_explicit(&store->is_owned, memory_order_acquire);
    thread_of(store); /* while the thread is still known */
    deliver_kept(store);
    if (is_owned && !is_harvest) {
        return;
    }
    /* Pairs with publish. */
    struct span_series *series = atomic_load_explicit(&store->newest_series, memory_order_acquire);
    for (; series; series = series->older) {
        deliver_series(store, series, now_ns);
    }
    store->harvested_ns = now_ns;
    if (!is_owned) {
        atomic_store_explicit(&store->session, 0, memory_order_release); /* is_harvested */
    }
}

static void visit_stores(uint64_t now_ns, bool is_harvest)
{
    for (uint32_t i = 0; i < store_count(); i++) {
        if (store_at(i)) {
            visit_store(store_at(i), now_ns, is_harvest);
        }
    }
}

uint64_t spans_harvest(void)
{
    uint64_t now_ns = clock_now();
    if (!span_session()) {
        return now_ns;
    }
    visit_stores(now_ns, true);
    struct log_event event = {
        .type = RECORD_SPAN_COUNTS,
        .time_ns = now_ns,
        .counts.period_us = (now_ns - spans->harvested_ns) / NS_PER_US,
        .counts.uncounted = take(&span_stores.uncounted),
    };
    if (event.counts.uncounted) {
        recordings_deliver_span(&event, NULL);
    }
    spans->harvested_ns = now_ns;
    return now_ns;
}

/* Says which spans to report, and to whom. */
struct open_report {
    struct recording *recording; /* NULL: to all, as spans that may yet end */
    uint64_t now_ns;
    uint64_t shortest_ns;
    size_t count;
};

static void report_span(struct open_report *report, const struct prof_context *copy, uint32_t depth)
{
    const struct open_span *open = &copy->spans[depth];
    struct log_span span = span_so_far(open, report->now_ns);
    if (open->session != span_session() || open->is_inherited || !span.length_ns ||
        span.length_ns < report->shortest_ns) {
        return;
    }
    uint8_t text[CONTEXT_MAX_TEXT];
    const struct thread *thread = thread_find((pid_t)open->tid);
    struct log_event event = {
        .type = RECORD_SPAN,
        .time_ns = report->now_ns,
        .thread = thread ? &thread->log : NULL,
        .context = context_text(copy, depth + 1, text),
        .span = span,
    };
    event.span.flags |= report->recording ? SPAN_UNFINISHED : SPAN_GOES_ON;
    recordings_deliver_span(&event, report->recording);
    report->count++;
}

/* Its thread may be changing the context, or freeing it. A span that is still there after the copy
 * was open all through it, and so its name stood still. */
static void report_context(struct open_report *report, _Atomic(struct prof_context *) *place)
{
    uintptr_t address = (uintptr_t)atomic_load(place); /* both loads pair with spans_abandon */
    struct prof_context copy;
    struct prof_context later;
    if (!address || !context_read(address, &copy) || !copy.region_count ||
        !context_read(address, &later) || (uintptr_t)atomic_load(place) != address) {
        return;
    }
    for (uint32_t depth = 0; depth < copy.region_count && depth < later.region_count &&
                             copy.spans[depth].start_ns == later.spans[depth].start_ns;
         depth++) {
        report_span(report, &copy, depth);
    }
}

static void report_open(struct open_report report)
{
    for (uint32_t i = 0; i < store_count(); i++) {
        struct span_store *store = store_at(i);
        uint32_t limit =
            store ? atomic_load_explicit(&store->watched_limit, memory_order_relaxed) : 0;
        for (uint32_t j = 0; j < limit && (report.recording || report.count < MOST_OPEN_REPORTED);
             j++) {
            report_context(&report, &store->watched[j]);
        }
    }
}

void spans_write_unfinished(struct recording *recording, uint64_t now_ns)
{
    report_open((struct open_report){.recording = recording, .now_ns = now_ns});
}

void spans_tend(void)
{
    if (!span_session()) {
        return;
    }
    uint64_t now_ns = clock_now();
    if (now_ns < spans->harvested_ns + HARVEST_INTERVAL_NS) {
        visit_stores(now_ns, false);
    } else {
        spans_harvest();
    }
    if (now_ns >= spans->next_open_report_ns) {
        spans->next_open_report_ns = now_ns + HARVEST_INTERVAL_NS;
        report_open(
            (struct open_report){.now_ns = now_ns, .shortest_ns = HARVEST_INTERVAL_NS / 10});
    }
}

void spans_reset_after_fork(void)
{
    atomic_store_explicit(&span_settings.session, 0, memory_order_relaxed);
    take(&span_stores.uncounted);
}
