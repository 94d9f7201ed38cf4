/* Empties the rings into the recordings. Called with the recorder's lock. */
#ifndef PROF_RECORDER_DRAIN_H
#define PROF_RECORDER_DRAIN_H

#include <stdbool.h>

/* For the collector. It lets go of the lock meanwhile. Threads that had ended before are freed. */
void drain_rings(void);

/* Whether every sample so far has reached the recordings. */
bool drain_is_complete(void);

/* For the collector: frees unloaded modules when they have piled up. */
void drain_forget_unloaded_modules(void);

void drain_reset_after_fork(void);

#endif
