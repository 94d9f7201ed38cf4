/* The recordings, and how events reach them. Everything here needs the recorder's lock. */
#ifndef PROF_RECORDER_RECORDING_H
#define PROF_RECORDER_RECORDING_H

#include "base/own_fd.h"
#include "recorder/segments.h"
#include "recorder/thread.h"
#include "writer/encoder.h"
#include "writer/output.h"

#include <prof/prof.h>

enum recording_stage {
    RECORDING_STARTING, /* waits for its timers */
    RECORDING_RUNNING,
    RECORDING_ENDING,  /* its time is over, but rings may still hold samples from it */
    RECORDING_ENDED,   /* its last chunk is queued */
    RECORDING_CLOSING, /* somebody is waiting for its output */
    RECORDING_CLOSED,
};

struct recording {
    struct recording *next;
    uint64_t handle;
    enum recording_stage stage;
    struct prof_options options; /* the name is in the header */
    uint64_t start_ns;
    uint64_t end_ns;
    enum end_reason end_reason;

    struct own_fd host_fd;     /* not open if the host gave no descriptor, or may close it */
    uint64_t enables;          /* 0 for a recording that has a handle */
    bool is_being_stopped;     /* by the host, so it cannot be found again */
    struct number_map members; /* with PROF_THIS_THREAD: from a thread's serial to its enables */

    struct segments segments;
    bool is_suspended; /* by a consumer timeout, so it covers nothing */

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
    SHORTCOMING_NO_WATCH,
    SHORTCOMING_NO_WAIT_STACKS,
    SHORTCOMING_NO_WAIT_CONTEXTS,
    SHORTCOMING_UNBALANCED_SCRIPT,
};

struct recording *recordings_first(void);

/* A value for a prof_recording pointer that has not been used before. */
uint64_t recordings_new_handle(void);

/* It starts in RECORDING_STARTING, and the caller gives it its output. NULL if there is no memory.
 */
struct recording *recording_create(const struct prof_options *options);
void recording_destroy(struct recording *recording);

static inline bool recording_is_active(const struct recording *recording)
{
    return recording->stage <= RECORDING_RUNNING;
}

static inline bool recording_takes_events(const struct recording *recording)
{
    return recording->stage <= RECORDING_ENDING;
}

/* A NULL thread stands for the process as a whole. */
bool recording_covers(const struct recording *recording, const struct thread *thread);

/* Gives the event its thread and number, and writes it to each recording in whose time and scope it
 * falls. */
void recordings_deliver(struct thread *thread, struct log_event *event);

/* Writes an event to this recording alone. */
void recording_write(struct recording *recording, const struct log_event *event);

/* Writes a note to the recording, unless it has had one about this. */
void recording_note(struct recording *recording, enum shortcoming shortcoming, uint64_t rate,
                    const char *text);

/* Sends everything so far on its way. */
void recordings_flush(void);

void recordings_reset_after_fork(void);

#endif
