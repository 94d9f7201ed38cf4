/* The recorder's one lock, and how a call from the host enters the library.
 *
 * The lock guards the recordings, the threads and the books. The collector lets go of it while it
 * unwinds and names, and nobody holds it while waiting for an output. */
#ifndef PROF_RECORDER_STATE_H
#define PROF_RECORDER_STATE_H

#include <stdbool.h>
#include <stdint.h>

void recorder_lock(void);
void recorder_unlock(void);

/* Lets go of the lock until the next recorder_announce_change, or for no reason. */
void recorder_await_change(void);
void recorder_announce_change(void);

struct host_call {
    int saved_errno;
    int cancel_state;
    uint64_t signal_mask;
};

/* Between these the thread cannot be cancelled, and runs none of the host's signal handlers, which
 * might leave by longjmp or call exit while it holds a lock. errno is restored. */
void host_call_begin(struct host_call *call);
void host_call_end(const struct host_call *call);

/* The same for short work in an interposed call that takes much of the host's stack. A sample waits
 * for its end, so that no signal frame comes on top. */
void deep_call_begin(struct host_call *call);
void deep_call_end(const struct host_call *call);

void state_reset_after_fork(void);

#endif
