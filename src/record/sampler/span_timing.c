/* Counters are loaded and stored relaxed: one thread writes them, and each stands alone. */
#include "sampler/span_timing.h"

#include "base/clock.h"
#include "sampler/pause.h"
#include "sampler/span_series.h"

#include <string.h>

enum {
    KEPT_PER_ROW_AND_SECOND = 256,
    PAUSE_ROUNDING_NS = 2000, /* pauses are timed in whole microseconds */
};

#define ADD(counter, amount)                                                                       \
    atomic_store_explicit((counter),                                                               \
                          atomic_load_explicit((counter), memory_order_relaxed) + (amount),        \
                          memory_order_relaxed)

/* If the collector clears it just then, it makes do with the histogram. */
static void raise_to(_Atomic uint64_t *highest, uint64_t value)
{
    if (value > atomic_load_explicit(highest, memory_order_relaxed)) {
        atomic_store_explicit(highest, value, memory_order_relaxed);
    }
}

static inline uint64_t path_hash_of(const struct prof_context *context, uint32_t depth)
{
    return series_hash(depth ? context->spans[depth - 1].path_hash : 0,
                       context->region_text + context->region_ends[depth]);
}

static void note_pauses(struct open_span *open, uint64_t now_ns)
{
    open->process_paused_us = paused_us_until(process_pause_state(), now_ns);
    open->thread_paused_us = paused_us_until(own_pause_state(), now_ns);
}

/* Gives a place in the session to those of the first `count` regions that began before it. */
__attribute__((noinline)) static void adopt(struct prof_context *context, uint32_t count,
                                            uint64_t session)
{
    for (uint32_t depth = 0; depth < count; depth++) {
        struct open_span *open = &context->spans[depth];
        if (open->session != session) {
            open->id = 0;
            open->start_ns = session;
            open->path_hash = path_hash_of(context, depth);
            open->tid = own_span_store ? own_span_store->thread.tid : 0;
            open->is_inherited = false;
            note_pauses(open, session);
            atomic_signal_fence(memory_order_release); /* before the handler can trust the id */
            open->session = session;
        }
    }
}

static inline void fill_span(struct prof_context *context, uint32_t depth, uint64_t session,
                             uint64_t now_ns)
{
    struct open_span *open = &context->spans[depth];
    open->session = session;
    open->start_ns = now_ns;
    open->is_inherited = false;
    atomic_store_explicit(&open->is_sampled, false, memory_order_relaxed);
    open->path_hash = path_hash_of(context, depth);
}

__attribute__((noinline)) static void begin_slowly(struct prof_context *context, uint32_t depth,
                                                   uint64_t session)
{
    struct span_store *store = span_store_for(session);
    adopt(context, depth, session);
    if (!context->watched_at && store) {
        span_store_watch(store, context);
    }
    struct open_span *open = &context->spans[depth];
    open->id = store ? ++store->last_id : 0;
    open->tid = store ? store->thread.tid : 0;
    fill_span(context, depth, session, clock_now());
    note_pauses(open, open->start_ns);
}

/* This and span_end do the usual case in a straight line, and leave all others to a slow twin. */
void span_begin(struct prof_context *context, uint32_t depth, uint64_t session)
{
    uint64_t now_ns = clock_now();
    struct span_store *store = own_span_store;
    struct open_span *open = &context->spans[depth];
    uint64_t process_state = process_pause_state();
    uint64_t own_state = own_pause_state();
    if (!span_store_is_in(store, session) || !context->watched_at ||
        (depth && open[-1].session != session) || is_paused_state(process_state | own_state)) {
        begin_slowly(context, depth, session);
        return;
    }
    open->id = ++store->last_id;
    open->tid = store->thread.tid;
    open->process_paused_us = process_state; /* outside a pause, that is its clock's reading */
    open->thread_paused_us = own_state;
    fill_span(context, depth, session, now_ns);
}

static uint64_t paused_ns_since(uint64_t reading_us, uint64_t state, uint64_t now_ns)
{
    uint64_t now_us = paused_us_until(state, now_ns);
    int64_t us = now_us == reading_us ? 0 : pause_readings_apart_us(reading_us, now_us);
    return us > 0 ? (uint64_t)us * NS_PER_US : 0;
}

/* A thread's pauses are known only to itself. */
static inline struct log_span measure(const struct open_span *open, uint64_t now_ns,
                                      bool is_same_thread)
{
    uint64_t elapsed_ns = now_ns > open->start_ns ? now_ns - open->start_ns : 0;
    uint64_t paused_ns = paused_ns_since(open->process_paused_us, process_pause_state(), now_ns);
    if (is_same_thread) {
        paused_ns += paused_ns_since(open->thread_paused_us, own_pause_state(), now_ns);
    }
    paused_ns = paused_ns < elapsed_ns ? paused_ns : elapsed_ns;
    return (struct log_span){open->id, elapsed_ns - paused_ns, paused_ns,
                             open->id ? 0 : SPAN_BEGAN_EARLIER};
}

struct log_span span_so_far(const struct open_span *open, uint64_t now_ns)
{
    return measure(open, now_ns, false);
}

static bool is_within_budget(struct span_store *store, uint64_t length_ns, uint64_t now_ns)
{
    if (now_ns - store->budget_renewed_ns >= NS_PER_SECOND) {
        store->budget_renewed_ns = now_ns;
        memset(store->kept_counts, 0, sizeof store->kept_counts);
    }
    uint16_t *kept = &store->kept_counts[span_bucket_of(length_ns) / SPAN_ROW_SIZE];
    if (*kept == KEPT_PER_ROW_AND_SECOND) {
        return false;
    }
    ++*kept;
    return true;
}

__attribute__((noinline)) static void keep(struct span_store *store, struct prof_context *context,
                                           uint32_t depth, struct log_span span, uint64_t now_ns)
{
    bool is_allowed = span.flags & SPAN_SAMPLED || is_within_budget(store, span.length_ns, now_ns);
    struct kept_span *kept =
        is_allowed ? ring_reserve(&store->ring, sizeof *kept + CONTEXT_MAX_TEXT) : NULL;
    if (kept) {
        *kept = (struct kept_span){now_ns, span,
                                   context_text(context, depth + 1, (uint8_t *)(kept + 1))};
        ring_commit(&store->ring, sizeof *kept + kept->context.size);
        return;
    }
    struct span_series *series =
        series_find(store, context, depth, span_bucket_of(span.length_ns) / SPAN_ROW_SIZE);
    raise_to(&series->longest_dropped_ns, span.length_ns);
    ADD(&series->dropped, 1);
}

static inline struct span_row *row_of(struct span_series *series, uint32_t bucket)
{
    return atomic_load_explicit(&series->rows[bucket / SPAN_ROW_SIZE], memory_order_relaxed);
}

static inline void count(struct span_series *series, struct span_row *row, uint32_t bucket,
                         uint64_t length_ns)
{
    raise_to(&series->max_ns, length_ns);
    ADD(&series->total_ns, length_ns);
    ADD(&row->counts[bucket % SPAN_ROW_SIZE], 1);
}

static uint64_t threshold_ns(void)
{
    return atomic_load_explicit(&span_settings.threshold_ns, memory_order_relaxed);
}

static bool is_paused(void)
{
    return is_paused_state(process_pause_state() | own_pause_state());
}

__attribute__((noinline)) static void end_slowly(struct prof_context *context, uint32_t depth,
                                                 uint64_t session, uint64_t now_ns)
{
    struct span_store *store = span_store_for(session);
    struct open_span *open = &context->spans[depth];
    if (open->session != session) {
        adopt(context, depth + 1, session);
    }
    if (open->is_inherited) {
        return;
    }
    if (!store) {
        atomic_fetch_add_explicit(&span_stores.uncounted, 1, memory_order_relaxed);
        return;
    }
    struct log_span span = measure(open, now_ns, open->tid == store->thread.tid);
    if (is_paused() && span.length_ns <= PAUSE_ROUNDING_NS) {
        return;
    }
    if (open->id) {
        uint32_t bucket = span_bucket_of(span.length_ns);
        struct span_series *series = series_find(store, context, depth, bucket / SPAN_ROW_SIZE);
        count(series, row_of(series, bucket), bucket, span.length_ns);
    }
    span.flags |= atomic_load_explicit(&open->is_sampled, memory_order_relaxed) ? SPAN_SAMPLED : 0;
    if (span.flags || span.length_ns >= threshold_ns()) {
        keep(store, context, depth, span, now_ns);
    }
}

void span_end(struct prof_context *context, uint32_t depth, uint64_t session)
{
    const struct open_span *open = &context->spans[depth];
    uint64_t now_ns = clock_now();
    uint64_t length_ns = now_ns - open->start_ns;
    struct span_store *store = own_span_store;
    if (span_store_is_in(store, session) && open->session == session && open->id &&
        !open->is_inherited && !atomic_load_explicit(&open->is_sampled, memory_order_relaxed) &&
        open->process_paused_us == process_pause_state() &&
        open->thread_paused_us == own_pause_state() && length_ns < threshold_ns()) {
        uint32_t bucket = span_bucket_of(length_ns);
        struct span_series *series = series_find_quickly(store, context, open->path_hash);
        struct span_row *row = series ? row_of(series, bucket) : NULL;
        if (row) {
            count(series, row, bucket, length_ns);
            return;
        }
    }
    end_slowly(context, depth, session, now_ns);
}

static uint32_t depth_of(const struct prof_context *context)
{
    return atomic_load_explicit(&context->region_count, memory_order_relaxed);
}

void spans_inherit(struct prof_context *copy)
{
    uint64_t session = span_session();
    copy->watched_at = NULL;
    if (session) {
        adopt(copy, depth_of(copy), session);
    }
    for (uint32_t depth = 0; depth < depth_of(copy); depth++) {
        copy->spans[depth].is_inherited = true;
    }
}

void spans_abandon(struct prof_context *context)
{
    if (context->watched_at) {
        /* Sequentially consistent, so that it comes before whatever free writes. The collector
         * loads it again after it has copied the context. */
        atomic_store(context->watched_at, NULL);
    }
    uint64_t session = span_session();
    for (uint32_t depth = session ? depth_of(context) : 0; depth-- > 0;) {
        const struct open_span *open = &context->spans[depth];
        bool is_own = open->session == session && open->id && !open->is_inherited;
        struct span_store *store = is_own ? span_store_for(session) : NULL;
        if (store) {
            uint64_t now_ns = clock_now();
            struct log_span span = measure(open, now_ns, open->tid == store->thread.tid);
            span.flags |= SPAN_UNFINISHED;
            keep(store, context, depth, span, now_ns);
        }
    }
}
