/* What an export reads, and what all formats say about it. */
#ifndef PROF_EXPORT_SOURCE_H
#define PROF_EXPORT_SOURCE_H

#include "base/table.h"
#include "export/advice.h"
#include "export/region_table.h"
#include "text/metric.h"

#include <prof/reader.h>

struct memory_reading {
    const struct prof_recording_info *recording;
    int64_t time_ns;
    uint64_t resident_bytes;
    uint64_t live_bytes;
};

struct export_source {
    prof_reader *reader;
    enum metric metric; /* the reader has its flag */
    /* The time that the export stands for. If both are 0, reading sets them to the events' span. */
    int64_t from_ns;
    int64_t to_ns;
    /* Only the page uses these. */
    const char *filters;          /* the options that chose what is read, or NULL */
    bool prefers_cpu;             /* it opens on CPU time, even if the log has waits */
    bool with_source;             /* it holds source lines; the reader has PROF_READ_LINES */
    const char *source_directory; /* for source_file_open */
    /* For a reader with PROF_READ_SPANS. */
    struct region_table *regions; /* reading adds to it, unless it is NULL */
    bool wants_inclusions;        /* in a history */
    /* Set by reading. */
    int error;
    struct table caveats; /* sentences: damage, the library's notes, and advice */
    struct advisor advisor;
    const struct advice *advice;
    struct memory_reading *readings;
    size_t reading_count;
    size_t reading_capacity;
};

/* Gives the next event that has a stack or a span. Returns NULL at the end, or with `error` set. */
const struct prof_event *source_next(struct export_source *source);

/* Like prof_reader_next, but waits instead of returning PROF_NEXT_AGAIN. */
int reader_await_next(prof_reader *reader, const struct prof_event **event);

/* prof_profile_load, for a profile that the pool frees. */
int source_load(prof_reader *reader, const char *group_by, prof_profile **profile);

struct sentence {
    char text[4096];
};

/* A note of the library's in words, which are not yet inert. */
struct sentence note_sentence(const struct prof_event *note);

/* Why a profile of the heap may miss the memory that the user is looking for; or empty. */
struct sentence heap_blind_spot(const prof_reader *reader);

/* The same for allocations that were lost for this reason. */
struct sentence heap_loss_sentence(const struct prof_totals *totals, uint32_t reason);

/* The first recording's command. */
const char *source_title(const struct export_source *source);

/* The time between two samples that a recording, which may be NULL, asked for. */
uint64_t sampling_period_ns(const struct prof_recording_info *recording);

#endif
