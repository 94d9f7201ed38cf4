/* Empties the rings into the recordings. Called with the recorder's lock. */
#ifndef PROF_COLLECTOR_DRAIN_H
#define PROF_COLLECTOR_DRAIN_H

#include "collector/state.h"
#include "sampler/capture.h"

/* For the collector. It lets go of the lock meanwhile. Threads that had ended before are freed. */
void drain_rings(void);

/* For the collector: frees a list of threads that have ended. */
void drain_free_ended(struct thread *thread);

/* Whether every sample so far has reached the recordings. */
bool drain_is_complete(void);

/* For the collector, without the lock: finishes a walk and names it, until the next call. */
struct log_stack drain_stack_of(struct slot *slot, struct capture *capture);

#endif
