/* A recording, and how events reach it. Everything here needs the recorder's lock.
 *
 * A recording passes through each of these states, in this order:
 *
 * - STARTING: it has its output, and waits for timers at its rate. boundary_begin moves it on: on
 *   the calling thread if nothing has to change, or else on the collector.
 * - RUNNING: it takes every event in its scope. Once a stop, an exit or a limit has set end_reason,
 *   boundary_end moves it on, on either thread likewise.
 * - ENDING: its time is over, but it still takes the earlier samples that rings hold. Whoever finds
 *   those rings drained calls recording_write_end.
 * - ENDED: its last chunk is queued. One that has ended itself stays here until the thread that
 *   stops it, or exits, calls recording_close.
 * - CLOSING: that thread is waiting for the output, without the lock.
 * - CLOSED: only its result is left. The thread that stops it destroys it.
 *
 * So whenever the lock is let go, another thread may destroy any recording but one that the caller
 * itself is stopping. A caller that needs it afterwards finds it again by its handle. */
#ifndef PROF_RECORDING_RECORDING_H
#define PROF_RECORDING_RECORDING_H

#include "base/own_fd.h"
#include "recording/thread.h"
#include "writer/encoder.h"
#include "writer/output.h"

#include <prof/prof.h>

enum recording_state {
    RECORDING_STARTING,
    RECORDING_RUNNING,
    RECORDING_ENDING,
    RECORDING_ENDED,
    RECORDING_CLOSING,
    RECORDING_CLOSED,
};

/* All zeros for a recording that has no segments. Times are by clock_now. */
struct segments {
    bool is_used;
    struct prof_directory_options options; /* with the defaults filled in */

    uint64_t switches;
    uint64_t began_ns; /* of the open segment */
    uint64_t began_at_bytes;
    uint64_t
        next_start_ns; /* no event that is yet to come is earlier, as the collector last knew */
    uint64_t next_start_known_ns;

    bool is_requested; /* and the switch is not made yet */
    uid_t next_user;   /* if not 0, a switch to this user's directory is due */
    uint32_t signals_seen;
    uint64_t requested_ns;
    uint64_t poll_asked_ns; /* when a last poll for a request was asked for; or 0 */
    bool is_overdue;
    uint64_t missing_since_ns; /* while overdue: since when data is discarded, or not recorded */
};

/* How far an epoch has got in stating the live blocks afresh: see collector/heap.h. */
struct census {
    uint64_t epoch; /* 0: none has begun */
    uint64_t began_ns;
    uint64_t number_limit; /* of the blocks that it covers */
    uint32_t next_entry;   /* 0: it is complete */
};

struct recording {
    struct recording *next;
    struct recording **link; /* what points to it */
    uint64_t handle;
    enum recording_state state;
    struct prof_options options; /* the name is in the header */
    uint64_t start_ns;
    uint64_t end_ns;
    enum end_reason end_reason; /* 0 until it is to end */

    struct own_fd host_fd;     /* not open if the host gave no descriptor, or may close it */
    uint64_t enables;          /* 0 for a recording that has a handle */
    int enabled_fd;            /* or -1 */
    bool is_being_stopped;     /* by the host, so it cannot be found again */
    struct number_map members; /* with PROF_THIS_THREAD: from a thread's serial to its enables */

    struct segments segments;
    bool is_suspended; /* by a consumer timeout, so it covers nothing */

    struct census census;

    uint32_t notes_given;   /* a bit for each enum shortcoming */
    uint64_t missed_before; /* the threads that had ended without a timer before it began */
    uint64_t missed_noted;
    struct prof_recording_stats stats;
    uint64_t flush_mark; /* the bytes that prof_flush waits for */
    int result;          /* of closing the output */

    struct output *output; /* NULL from RECORDING_CLOSING on */
    struct encoder encoder;
};

enum shortcoming {
    SHORTCOMING_NO_FAST_CLOCK,
    SHORTCOMING_TOO_DEEP_FOR_RATE,
    SHORTCOMING_NO_THREAD_LIST,
    SHORTCOMING_HANDLER_REPLACED,
    SHORTCOMING_NO_TIMERS,
    SHORTCOMING_UNSAFE_TIMERS,
    SHORTCOMING_NO_WAIT_TRACKER,
    SHORTCOMING_NO_WAIT_STACKS,
    SHORTCOMING_NO_WAIT_CONTEXTS,
    SHORTCOMING_GO_EXIT,
    SHORTCOMING_UNBALANCED_SCRIPT,
    SHORTCOMING_NO_PYTHON_FRAMES,
    SHORTCOMING_NO_MALLOC,
};

static inline struct recording *recordings_first(void)
{
    return recorder.recordings;
}

/* A value for a prof_recording pointer that has not been used before. */
uint64_t recordings_new_handle(void);

/* These return NULL if there is none. */
struct recording *recording_find(uint64_t handle);
struct recording *recording_find_enabled(int fd);

/* NULL if there is no memory. It must be given its output, or destroyed, before the lock is let go.
 * It has one enable on `enabled_fd`, unless that is -1. */
struct recording *recording_create(const struct prof_options *options, int enabled_fd);
void recording_attach(struct recording *recording, const char *name, struct output *output);

/* The steps from each state to the next. */
void recording_mark_start(struct recording *recording, uint64_t now_ns);
void recording_mark_end(struct recording *recording, uint64_t now_ns);
void recording_write_end(struct recording *recording);
void recording_close(struct recording *recording); /* it sets `result` */

void recording_suspend(struct recording *recording, bool is_suspended);

void recording_destroy(struct recording *recording);

/* When the next running recording reaches its duration limit, or NEVER. */
uint64_t recordings_next_deadline_ns(void);

/* The limit that a running recording has reached, or 0. */
enum end_reason recording_limit_reached(const struct recording *recording);

/* Whether only its end still fits within its limit on size, so that it takes no more events. */
static inline bool recording_is_full(const struct recording *recording)
{
    enum { NOTE_SIZE = 128 + LOG_MAX_NOTE };
    const struct output *output = recording->output;
    uint64_t size = output->queued_bytes + recording->encoder.writer.size;
    return output->byte_limit && (output->is_at_limit || size + NOTE_SIZE >= output->byte_limit);
}

static inline bool recording_is_active(const struct recording *recording)
{
    return recording->state <= RECORDING_RUNNING;
}

static inline bool recording_takes_events(const struct recording *recording)
{
    return recording->state <= RECORDING_ENDING;
}

/* Whether any does. */
bool recordings_take_events(void);

/* Waits and spans are cut where it begins and ends. Only the collector can do that, and not at a
 * time that has passed. */
static inline bool recording_needs_cuts(const struct recording *recording)
{
    return recording->options.flags & (PROF_WALL | PROF_SPANS);
}

static inline uint64_t recording_span_threshold_ns(const struct recording *recording)
{
    uint64_t us = recording->options.span_threshold_us;
    return us < INT64_MAX / NS_PER_US ? us * NS_PER_US : INT64_MAX;
}

/* A NULL thread stands for the process as a whole. */
bool recording_covers(const struct recording *recording, const struct thread *thread);

/* Gives the event its thread and number, and writes it to each recording in whose time and scope it
 * falls. */
void recordings_deliver(struct thread *thread, struct log_event *event);

/* The same for a span or a histogram, which has its thread. If `only` is not NULL, no other
 * recording gets it. */
void recordings_deliver_span(struct log_event *event, const struct recording *only);

/* The event with no more frames than this recording keeps. */
struct log_event recording_cut_stack(const struct recording *recording,
                                     const struct log_event *event);

/* Writes an event to this recording alone. */
void recording_write(struct recording *recording, const struct log_event *event);

/* Writes a note to the recording, unless it has had one about this. */
void recording_note(struct recording *recording, enum shortcoming shortcoming, uint64_t rate,
                    const char *text);

/* Sends everything so far on its way. */
void recordings_flush(void);

/* Gives the events that follow the title that the process has now. */
void recordings_follow_title(void);

#endif
