/* Where a thread counts its spans, for the collector to harvest.
 *
 * Each thread that passes through a region while spans are on has a store. It holds a histogram for
 * each series, which is a path of regions with a set of labels, and a ring for the few spans that
 * are kept singly. The thread only ever adds to its counters, with plain stores, and the collector
 * remembers how much of each it has reported. So counts are exact however late the collector is,
 * and neither side waits for the other. The sampling signal never touches a store.
 *
 * A session lasts while any recording wants spans, and is known by the time at which it began. The
 * thread empties its store when it meets a new session, and the collector reads only stores of the
 * current one. Stores are never unmapped, not even in a forked child, so a thread that has not yet
 * noticed the end of a session does no harm. Once its thread has ended and it has been harvested, a
 * store goes to the next thread that needs one. */
#ifndef PROF_SAMPLER_SPAN_STORE_H
#define PROF_SAMPLER_SPAN_STORE_H

#include "base/ring.h"
#include "format/span_buckets.h"
#include "sampler/context.h"

enum {
    MAX_SPAN_STORES = 4096,
    MAX_SERIES = 2048,     /* in a store; the last quarter is for those without labels */
    MAX_LABEL_VALUES = 64, /* of one key in a store's series */
    MAX_WATCHED_CONTEXTS = 4096,
    SERIES_SLOTS = 2 * MAX_SERIES,
    LABEL_SLOTS = 2048,
    SPAN_RING_SIZE = 128 * 1024,
    SPAN_ARENA_SIZE = 4 * 1024 * 1024,
};

/* The name of a region or the value of a label that came after those limits, with its length. */
#define OTHER_NAME "\7[other]"

struct span_row {
    _Atomic uint32_t counts[SPAN_ROW_SIZE];
    uint32_t reported[SPAN_ROW_SIZE]; /* the collector's */
};

struct span_series {
    uint64_t key;
    _Atomic uint64_t total_ns;
    _Atomic uint64_t dropped; /* spans that were to be kept singly, and were not */
    /* The collector sets these two back to 0. */
    _Atomic uint64_t max_ns;
    _Atomic uint64_t longest_dropped_ns;
    _Atomic(struct span_row *) rows[SPAN_ROWS];
    struct span_series *older;
    struct log_context context;

    /* The collector's. */
    uint64_t reported_total_ns;
    uint64_t reported_dropped;
};

/* An entry of the ring. The text of its context follows it. */
struct kept_span {
    uint64_t end_ns;
    struct log_span span;
    struct log_context context;
};

struct span_store {
    _Atomic bool is_owned;
    _Atomic uint64_t session; /* 0: it holds nothing */
    uint64_t last_id;         /* of a span. Each store has a range of its own. */
    uint64_t first_id;        /* of this session, which tells it from all other stores' sessions */
    _Atomic(struct span_series *) newest_series;
    struct span_series *other_series;
    uint32_t series_count;
    uint32_t label_count;
    size_t arena_used;
    struct ring ring;

    /* How many spans of each row have been kept since the budget was renewed. */
    uint64_t budget_renewed_ns;
    uint16_t kept_counts[SPAN_ROWS];

    /* The thread fills in its tid and name. The rest is the collector's. */
    struct log_thread thread;
    uint64_t harvested_ns;

    struct span_series *series_slots[SERIES_SLOTS];
    struct label_slot {
        uint64_t hash;        /* of a key, or of a key and a value */
        uint32_t value_count; /* of a key */
    } label_slots[LABEL_SLOTS];

    /* Contexts in which the collector looks for spans that are still open. These outlast threads
     * and sessions. The store's thread fills a place, and whoever frees the context empties it. */
    _Atomic uint32_t watched_limit;
    uint32_t watched_cursor;
    _Atomic(struct prof_context *) watched[MAX_WATCHED_CONTEXTS];

    _Alignas(uint64_t) uint8_t ring_buffer[SPAN_RING_SIZE];
    _Alignas(uint64_t) uint8_t arena[SPAN_ARENA_SIZE];
};

struct span_stores {
    _Atomic uint32_t count;
    _Atomic uint64_t uncounted; /* spans of threads that have no store */
    _Atomic(struct span_store *) all[MAX_SPAN_STORES];
};

extern struct span_stores span_stores;

/* The calling thread's, which may be of an earlier session; or NULL. */
extern _Thread_local struct span_store *own_span_store;

struct span_store *span_store_open(uint64_t session);

/* For the calling thread's store, which may be NULL. */
static inline bool span_store_is_in(struct span_store *store, uint64_t session)
{
    /* Relaxed: this thread has written it. */
    return store && atomic_load_explicit(&store->session, memory_order_relaxed) == session;
}

/* The calling thread's store for this session. NULL if there is no memory, or no store left. */
static inline struct span_store *span_store_for(uint64_t session)
{
    return span_store_is_in(own_span_store, session) ? own_span_store : span_store_open(session);
}

/* Has the collector look into the context from now on, if there is room. */
void span_store_watch(struct span_store *store, struct prof_context *context);

#endif
