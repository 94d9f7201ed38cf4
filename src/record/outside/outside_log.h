/* The log that the sampled processes share. Each has a recording of its own in it, and in a
 * directory all of them switch segments together. */
#ifndef PROF_OUTSIDE_OUTSIDE_LOG_H
#define PROF_OUTSIDE_OUTSIDE_LOG_H

#include "format/log_event.h"

#include <prof/prof.h>

struct outside_options {
    uint32_t hz;
    uint32_t max_depth;
    const char *name; /* may be NULL */
    bool has_kernel_frames;
    uint64_t duration_ns; /* 0: no limit */
};

struct outside_destination {
    int fd; /* unless there is a directory */
    const char *directory;
    struct prof_directory_options directory_options; /* zeros stand for the defaults */
};

struct outside_totals {
    uint64_t recordings;
    uint64_t samples;
    uint64_t lost_samples;
    uint64_t bytes;
};

struct outside_recording;

/* Returns 0 or a failure(). */
int outside_log_open(const struct outside_options *options,
                     const struct outside_destination *destination);

/* `header` needs the pids, the command and the monotonic start. */
struct outside_recording *outside_log_begin(struct log_header header);
void outside_log_write(struct outside_recording *recording, const struct log_event *event);
void outside_log_set_title(struct outside_recording *recording, const char *title);
void outside_log_end(struct outside_recording *recording, uint64_t time_ns, enum end_reason reason);

/* Switches segments if that is due. Every sample from before `drained_ns` has been written. */
void outside_log_tend(uint64_t drained_ns);

void outside_log_flush(void);

/* Whether a pipe or a socket has a reader, who wants to see things soon. */
bool outside_log_is_watched(void);

struct outside_totals outside_log_totals(void);

/* Every recording must have ended. Returns 0 or a failure(). */
int outside_log_close(void);

#endif
