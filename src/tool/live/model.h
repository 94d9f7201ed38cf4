/* All that `prof top` knows, and the snapshot of it that is on show. Reading goes on while the
 * display is frozen, so that no data is lost to that. */
#ifndef PROF_LIVE_MODEL_H
#define PROF_LIVE_MODEL_H

#include "live/aggregate.h"
#include "live/feed.h"
#include "live/pass_window.h"
#include "live/tracker.h"

/* From this length on, a state stands out. */
#define STALL_NS INT64_C(500000000)

struct thread_row {
    struct thread_state state;  /* STATE_NONE if the thread has not been heard of for too long */
    struct thread_state holder; /* STATE_NONE unless it waits for a mutex whose holder is known */
};

struct snapshot {
    struct bucket *buckets;
    size_t bucket_count;
    struct thread_row *threads;
    size_t thread_count;
    struct pass_snapshot passes;
    int64_t first_ns;
    int64_t since_ns;  /* where the recent time starts */
    int64_t last_ns;   /* 0: there is no data */
    uint64_t taken_ns; /* by clock_now */
    uint64_t age_ns;   /* of the data then */
    struct prof_totals totals;
    uint64_t damaged_bytes;
    const struct prof_recording_info *recording; /* the oldest that goes on, else the last to end */
    bool has_waits;
    bool has_spans;
};

struct model {
    struct feed feed;
    struct aggregate aggregate;
    struct tracker tracker;
    struct pass_window passes;
    struct snapshot snapshot;
    char note[256]; /* the library's latest, or empty */
    bool has_waits;
    bool has_spans;
};

/* Returns an exit status, having said why. The model must not move afterwards. */
int model_open(struct model *model, const struct invocation *invocation);
void model_close(struct model *model);

/* Takes in what has come, for a short while at most. Returns whether that was all. Unless the
 * snapshot is to be kept, this may have to begin anew, and then empties it. */
bool model_read(struct model *model, bool keeps_snapshot);

void model_take_snapshot(struct model *model, int64_t window_ns);

#endif
