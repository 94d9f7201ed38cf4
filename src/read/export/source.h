/* What an export reads, and what all formats say about it. */
#ifndef PROF_EXPORT_SOURCE_H
#define PROF_EXPORT_SOURCE_H

#include "base/table.h"

#include <prof/reader.h>

struct export_source {
    prof_reader *reader;
    bool is_wall; /* the reader has PROF_READ_WALL */
    /* The time that the export stands for. If both are 0, reading sets them to the events' span. */
    int64_t from_ns;
    int64_t to_ns;
    /* Only the page uses these. */
    const char *filters;          /* the options that chose what is read, or NULL */
    bool prefers_cpu;             /* it opens on CPU time, even if the log has waits */
    bool with_source;             /* it holds source lines; the reader has PROF_READ_LINES */
    const char *source_directory; /* for source_file_open */
    /* Set by reading. */
    int error;
    struct table caveats; /* sentences: damage, and the library's notes */
};

/* Gives the next sample, wait or loss. Returns NULL at the end, or with `error` set. */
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

/* The first recording's command. */
const char *source_title(const struct export_source *source);

/* The time between two samples that a recording, which may be NULL, asked for. */
uint64_t sampling_period_ns(const struct prof_recording_info *recording);

#endif
