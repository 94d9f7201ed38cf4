/* The part of the encoder that writes spans, histograms, and the ids of spans in other events. All
 * of it is relative to a state of its own, since a reader of format 1.0 skips it. */
#ifndef PROF_WRITER_SPAN_RECORDS_H
#define PROF_WRITER_SPAN_RECORDS_H

#include "writer/definitions.h"

static inline bool is_span_record(enum record_type type)
{
    return type == RECORD_SPAN || type == RECORD_SPAN_COUNTS;
}

void span_records_count(struct log_totals *totals, const struct log_event *event);
void span_records_write(struct definitions *definitions, const struct log_event *event);

/* Says what refused chunks had held, if any of it was spans. */
void span_records_write_dropped(struct definitions *definitions, const struct log_totals *dropped,
                                uint64_t time_ns);

static inline size_t span_ids_most_size(const struct log_context *context)
{
    return 1 + (size_t)context->region_count * VARINT_MAX_SIZE;
}

void span_ids_add(struct chunk_state *state, struct record *record,
                  const struct log_context *context);

#endif
