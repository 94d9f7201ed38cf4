#include "writer/span_records.h"

#include <string.h>

enum {
    FIELDS_SIZE = 3 + 12 * VARINT_MAX_SIZE, /* with the type and the length */
    BUCKET_SIZE = 7,
};

_Static_assert(FIELDS_SIZE + FORMAT_MAX_BUCKETS * BUCKET_SIZE <= RECORD_MAX_SIZE,
               "a histogram fits");

void span_records_count(struct log_totals *totals, const struct log_event *event)
{
    uint64_t longest_ns = 0;
    if (event->type == RECORD_SPAN_COUNTS) {
        for (uint32_t i = 0; i < event->counts.bucket_count; i++) {
            totals->counted_spans += event->counts.buckets[i].count;
        }
        totals->counted_spans += event->counts.uncounted;
        totals->kept_spans += event->counts.dropped;
        longest_ns = event->counts.longest_dropped_ns;
    } else if (!(event->span.flags & SPAN_GOES_ON)) {
        totals->kept_spans++;
        longest_ns = event->span.length_ns;
    }
    if (longest_ns > totals->longest_kept_ns) {
        totals->longest_kept_ns = longest_ns;
    }
}

static void add_step(struct record *record, uint64_t *from, uint64_t to)
{
    record_add(record, zigzag_encode((int64_t)(to - *from)));
    *from = to;
}

/* It is 0 for the number that is expected. */
static void add_number(struct chunk_state *state, struct record *record, uint64_t number)
{
    state->span_number++;
    add_step(record, &state->span_number, number);
}

static void add_span(struct chunk_state *state, struct record *record,
                     const struct log_event *event)
{
    record_add(record, event->span.length_ns);
    add_step(record, &state->span_id, event->span.id);
    record_add(record, event->span.flags);
    add_number(state, record, event->number);
    record_add(record, event->span.paused_ns);
}

static void add_counts(struct chunk_state *state, struct record *record,
                       const struct log_event *event)
{
    const struct log_span_counts *counts = &event->counts;
    add_number(state, record, event->number);
    record_add(record, counts->period_us);
    record_add(record, counts->total_ns);
    record_add(record, counts->max_ns);
    record_add(record, counts->threshold_us);
    record_add(record, counts->dropped);
    record_add(record, counts->longest_dropped_ns);
    record_add(record, counts->uncounted);
    record_add(record, counts->bucket_count);
    for (uint32_t i = 0; i < counts->bucket_count; i++) {
        record_add(record, counts->buckets[i].index - (i ? counts->buckets[i - 1].index : 0));
        record_add(record, counts->buckets[i].count);
    }
}

void span_records_write(struct definitions *definitions, const struct log_event *event)
{
    struct chunk_writer *writer = definitions->writer;
    uint32_t context_id = define_context(definitions, &event->context);
    uint32_t thread_id = define_thread(definitions, event->thread);
    chunk_reserve(writer, FIELDS_SIZE + (size_t)event->counts.bucket_count * BUCKET_SIZE);
    struct record record;
    record_begin_in(&record, definitions->text_fields);
    add_step(&record, &writer->state.span_time_ns,
             event->time_ns - writer->header.start_monotonic_ns);
    record_add(&record, thread_id);
    record_add(&record, context_id);
    (event->type == RECORD_SPAN ? add_span : add_counts)(&writer->state, &record, event);
    chunk_append(writer, event->type, &record);
    span_records_count(&writer->state.totals, event);
}

void span_records_write_dropped(struct definitions *definitions, const struct log_totals *dropped,
                                uint64_t time_ns)
{
    struct log_event event = {
        .type = RECORD_SPAN_COUNTS,
        .time_ns = time_ns,
        .counts.dropped = dropped->kept_spans,
        .counts.longest_dropped_ns = dropped->longest_kept_ns,
        .counts.uncounted = dropped->counted_spans,
    };
    if (dropped->kept_spans || dropped->counted_spans) {
        span_records_write(definitions, &event);
    }
}

void span_ids_add(struct chunk_state *state, struct record *record,
                  const struct log_context *context)
{
    record_add(record, context->region_count);
    for (uint32_t i = 0; i < context->region_count; i++) {
        uint64_t id;
        memcpy(&id, (const uint8_t *)context->span_ids + i * sizeof id, sizeof id);
        add_step(record, &state->span_id, id);
    }
}
