/*
 * What the reader remembers of spans, for two purposes.
 *
 * With PROF_FILTER_SLOWER_THAN, whether an event is wanted depends on the length of the span that
 * it lies in, which mostly comes later in the log. So the event is held under the span's id until
 * then, and is released or dropped. Slow spans stay in the table, since waits can come late.
 *
 * A long span is also reported while it goes on. The last such report is kept, and is given as an
 * unfinished span if the log ends before the span does.
 */
#ifndef PROF_READER_SPAN_TABLE_H
#define PROF_READER_SPAN_TABLE_H

#include "format/format.h"
#include "reader/intern.h"

#include <prof/reader.h>

/* An event that is to be given later. Its tags must be kept ones. */
struct held_event {
    struct held_event *next;
    struct prof_event event;
    struct prof_span span; /* if it is one */
    bool is_first;
    uint64_t span_ids[];
};

struct span_table {
    struct number_map entries;
    struct held_event *released; /* in order */
    struct held_event *last_released;
    struct held_event *given; /* the caller may be looking at it */
};

/* A span that began before its recording has the id 0, and is told by its thread and depth. */
uint64_t span_id_of(const struct prof_event *event, uint64_t logged_id, uint32_t depth);

/* These return 0 or -ENOMEM. */

/* Holds the event, or releases it at once if that span is known to be slow. */
int span_table_hold(struct span_table *table, uint64_t id, const struct prof_event *event,
                    bool is_first);

/* Releases the events of a span, with their waits clipped to its time. */
int span_table_mark_slow(struct span_table *table, const struct prof_recording_info *recording,
                         uint64_t id, int64_t start_ns, int64_t end_ns);

/* Keeps a span's event in place of the one before. */
int span_table_note_progress(struct span_table *table, const struct prof_event *event);

/* The span is reported for the last time. If it has ended, and was not slow, its events go. */
void span_table_conclude(struct span_table *table, const struct prof_recording_info *recording,
                         uint64_t id, bool has_ended);

/* At the end of the input: releases the spans that were still going on. */
void span_table_release_unfinished(struct span_table *table);

/* The next released event, which lasts until the next call; or NULL. */
const struct held_event *span_table_take(struct span_table *table);

void span_table_clear(struct span_table *table);

#endif
