/* Empties the rings into the recordings. Called with the recorder's lock. */
#ifndef PROF_COLLECTOR_DRAIN_H
#define PROF_COLLECTOR_DRAIN_H

#include "collector/state.h"

/* For the collector. It lets go of the lock meanwhile. Threads that had ended before are freed. */
void drain_rings(void);

/* For the collector: frees a list of threads that have ended. */
void drain_free_ended(struct thread *thread);

/* Whether every sample so far has reached the recordings. */
bool drain_is_complete(void);

/* For the collector: frees unloaded modules when they have piled up. */
void drain_forget_unloaded_modules(void);

#endif
