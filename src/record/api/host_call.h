/* How a call from the host enters the library, and leaves it as it found it. */
#ifndef PROF_API_HOST_CALL_H
#define PROF_API_HOST_CALL_H

#include <stdint.h>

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

#endif
