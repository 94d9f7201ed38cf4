/* What other threads ask of the collector. Each does the work itself where it can, and otherwise
 * waits for a round. So each needs the recorder's lock, and may let go of it meanwhile. */
#ifndef PROF_COLLECTOR_REQUESTS_H
#define PROF_COLLECTOR_REQUESTS_H

#include "collector/state.h"

/* Has the timers set that the recording needs, and begins it if it is starting. */
void request_begin(struct recording *recording);

/* The one way to stop a recording: ends it unless it has ended, and closes it. The caller destroys
 * it afterwards. Without `has_stack` this needs hardly any, as in a host's signal handler. */
void request_stop(struct recording *recording, enum end_reason reason, bool has_stack);

/* The same for all but viewers. They stay listed, for a host that stops them in an exit handler. */
void request_stop_all(enum end_reason reason);

/* For a recording of chosen threads: counts an enable or a disable by the calling thread, which is
 * in the recording while it has more of the first. Returns false if there is no memory. */
bool request_membership(struct recording *recording, bool is_enable);

/* The calling thread has just begun, or is about to end. */
void request_thread_begin(void);
void request_thread_end(void);

/* See sampler/signal_setup.h. */
void request_reserved_signal(void);

/* See sampler/overflow_guard.h. */
void request_no_overflow_guard(void);

/* Opens what is needed to see where threads wait, before a change of user closes it. */
void request_kept_thread_files(void);

/* Has the collector stop at once if nothing records. Returns whether it has stopped. */
bool request_collector_stop(void);

#endif
