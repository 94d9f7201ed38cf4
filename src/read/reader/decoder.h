/*
 * Turns chunks into events. Each of its parts calls only those listed after it:
 *
 *   decoder.c      walks a chunk's records
 *   heap_events.c  the same as the next, for the heap
 *   events.c       events, with repeats dropped and filters applied
 *   span_events.c  spans and their histograms, and the events that wait for a span's length
 *   recordings.c   headers, the order of chunks, and the ends of recordings
 *   definitions.c  the tables of an epoch
 */
#ifndef PROF_READER_DECODER_H
#define PROF_READER_DECODER_H

#include "format/format.h"
#include "format/span_buckets.h"
#include "reader/code.h"
#include "reader/fields.h"
#include "reader/filter.h"
#include "reader/heap_ledger.h"
#include "reader/id_table.h"
#include "reader/perf_maps.h"
#include "reader/range_set.h"
#include "reader/scanner.h"
#include "reader/span_table.h"

enum {
    HEAP_METRICS = PROF_READ_LIVE | PROF_READ_PEAK | PROF_READ_ALLOCATED | PROF_READ_ALLOCATIONS
};

/* The numbers of the events that have been given for one thread, whatever its name. */
struct thread_history {
    struct range_set waits;
    struct range_set others;
    struct range_set spans; /* of the whole process */
};

struct thread_entry {
    const struct prof_thread_info *info;
    struct thread_history *history;
    bool is_taken; /* by the filters */
};

struct context_entry {
    struct prof_tags tags;
    const struct prof_tags *kept;
    bool is_taken;
};

/* An id that is not in its table was defined in a chunk that is missing, or depends on one. */
struct epoch {
    uint64_t number;
    struct arena arena;
    struct id_table tables[TABLE_COUNT];
    uint64_t next_ids[TABLE_COUNT];
    size_t text_bytes;
};

struct recording {
    struct prof_recording_info info;
    struct prof_totals *totals; /* NULL until it has an event */
    struct epoch *epoch;        /* NULL before its first tables, and after an end record */
    struct thread_entry process;
    struct range_set chunks;
    uint64_t reported_holes;      /* or explained by a note */
    uint64_t holes_before_header; /* those that the latest header has left behind it */
    bool is_taken;
    bool has_begun;             /* the caller has had its first event */
    bool is_open;               /* the caller has yet to have its last */
    bool has_ended;             /* for good, not just a segment */
    struct chunk_origin origin; /* of its latest chunk */
    bool has_reported_unknown_ids;
    bool awaits_census; /* that of its latest epoch with heap records, which is: */
    uint64_t census_epoch;
};

/* The chunk at hand, and what its records are relative to. */
struct chunk_cursor {
    struct chunk chunk;
    struct fields records;
    const uint8_t *prefetched_until; /* the stacks of the samples before this are in the cache */
    struct recording *recording;
    bool has_tables;
    int64_t time_us;
    const struct thread_entry *thread; /* NULL if its definition was lost; likewise the context */
    struct context_entry *context;
    uint64_t event_number;
    uint64_t sample_weight_ns;
    uint64_t heap_time_ns;
    uint64_t block_number;
    uint64_t span_time_ns;
    uint64_t span_number;
    uint64_t span_id;
};

struct span_reading {
    struct span_table table;
    bool has_recording; /* with spans, among those that the filters take */
    uint64_t highest_threshold_ns;
    uint64_t dropped; /* that may have been slow */

    /* What the event at hand points to. */
    struct prof_span span;
    struct prof_span_counts counts;
    uint64_t bucket_lengths_ns[FORMAT_MAX_BUCKETS];
    uint64_t bucket_counts[FORMAT_MAX_BUCKETS];
    uint64_t ids[FORMAT_MAX_REGIONS];
    bool has_earlier_id[FORMAT_MAX_REGIONS];
    struct context_entry held_context;
};

struct decoder {
    unsigned flags; /* enum prof_read_flag */
    struct store *store;
    struct reporter *reporter;
    struct filter *filter;
    struct code_namer namer;
    struct perf_maps perf_maps;

    struct arena arena;
    struct number_map recordings_by_id;
    struct list recordings;
    struct list taken_recordings;
    size_t next_to_close;
    int64_t began_ns; /* Unix time, before any directory was listed */
    struct intern_table histories_by_thread;
    struct list histories;
    size_t epoch_text_bytes;     /* of all live epochs */
    bool has_matching_recording; /* that the filters take */
    bool has_outside_recording;  /* among those */
    bool has_metric;             /* one of those has what the flags ask for */

    struct chunk_cursor cursor;
    struct context_entry no_context;
    struct context_entry *event_context;
    struct prof_event event;
    struct prof_event
        blank_event;    /* copying it is faster than the `rep stos` that would clear one */
    bool gives_repeats; /* too, though it does not count them */
    bool is_repeat;
    struct prof_totals totals;
    char *note_text;

    struct heap_ledger ledger;
    struct context_entry live_context; /* of the live block that was given last */
    struct span_reading spans;
};

/* What the calls below return, unless it is a negative errno. */
enum decode_result { DECODED_NOTHING, DECODED_EVENT, DECODED_MALFORMED };

/* decoder.c */
void decoder_init(struct decoder *decoder, unsigned flags, struct store *store,
                  struct reporter *reporter, struct filter *filter);
void decoder_clear(struct decoder *decoder);
int decoder_begin_chunk(struct decoder *decoder, const struct chunk *chunk);
int decoder_next(struct decoder *decoder); /* gives nothing when the chunk is used up */

/* recordings.c */
int recording_admit_chunk(struct decoder *decoder, const struct chunk *chunk, bool *is_new);
int recording_read_header(struct decoder *decoder, struct fields *fields);
int recording_assume_header(struct decoder *decoder);
void event_reset(struct decoder *decoder, const struct recording *recording,
                 enum prof_event_type type, int64_t time_ns);
int recording_count_event(struct decoder *decoder, struct recording *recording);
int recording_begin(struct decoder *decoder);
int recording_end(struct decoder *decoder, uint32_t reason, int64_t time_ns);
int recordings_close_next(struct decoder *decoder); /* at the end of the input */
void recordings_report_incomplete(struct decoder *decoder);

/* definitions.c */
int epoch_read_tables(struct decoder *decoder, struct fields *fields);
int epoch_define(struct decoder *decoder, enum table_kind table, struct fields *fields);
void epoch_discard(struct decoder *decoder, struct recording *recording);
int thread_entry_fill(struct decoder *decoder, struct thread_entry *entry, uint64_t serial,
                      uint32_t tid, const char *name);
/* Sets `*stack` to NULL if its definition was lost. Returns 0 or -ENOMEM. */
int epoch_find_stack(struct decoder *decoder, uint64_t id, const struct prof_stack **stack);

static inline void *epoch_find(const struct epoch *epoch, enum table_kind table, uint64_t id)
{
    return id_table_get(&epoch->tables[table], id);
}

/* heap_events.c */
int heap_event_read(struct decoder *decoder, enum record_type type, struct fields *fields);
int heap_events_choose_live(struct decoder *decoder); /* returns how many */
int heap_events_next_live(struct decoder *decoder);   /* of those chosen */
void heap_events_report_incomplete(struct decoder *decoder);

/* events.c */
int event_read_select(struct decoder *decoder, struct fields *fields);
int event_read(struct decoder *decoder, enum record_type type, struct fields *fields);
int event_give_released(struct decoder *decoder);

/* span_events.c */
int span_event_read(struct decoder *decoder, enum record_type type, struct fields *fields);
void span_ids_read(struct decoder *decoder, struct fields *fields);
void span_ids_resolve(struct decoder *decoder); /* once the event has its thread and tags */
int span_hold_event(struct decoder *decoder, bool is_first);
void spans_explain(const struct decoder *decoder); /* at the end of the input */

#endif
