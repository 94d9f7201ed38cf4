/* The recorder's lock, and the state of its lowest part.
 *
 * The recorder is four parts: api, collector, waits and recording. This one lock guards the state
 * of all four. The collector lets go of it while it unwinds, names and probes, and nobody holds it
 * while waiting for an output. The handler never takes it. docs/architecture.md has the order of
 * locks. */
#ifndef PROF_RECORDING_STATE_H
#define PROF_RECORDING_STATE_H

#include "base/number_map.h"
#include "recording/demand.h"

#include <assert.h>
#include <pthread.h>

struct recorder {
    pthread_mutex_t lock;
    pthread_cond_t changed;

    struct recording *recordings;
    struct number_map recordings_by_handle;
    struct number_map recordings_by_fd; /* those that have enables */
    struct demand demand;
    uint64_t process_key; /* 0 until the first recording */
    uint64_t process_event_count;
    uint64_t span_event_count;

    struct thread *living_threads;
    struct thread *ended_threads; /* their rings are yet to be drained */
    size_t living_count;
    struct number_map threads_by_tid;
    uint64_t last_serial;
};

extern struct recorder recorder;

void recorder_lock(void);
void recorder_unlock(void);

/* For assertions. It tells that some thread has the lock, which is nearly always the caller. */
bool recorder_is_locked(void);

/* Lets go of the lock until the next recorder_announce_change, or for no reason. */
void recorder_await_change(void);
void recorder_announce_change(void);

void recorder_reset_after_fork(void);

#endif
