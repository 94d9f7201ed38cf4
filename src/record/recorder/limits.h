/* Ends a recording at its limit on duration or size. Needs the recorder's lock. */
#ifndef PROF_RECORDER_LIMITS_H
#define PROF_RECORDER_LIMITS_H

#include "recorder/recording.h"

/* For a recording that has just begun. */
void limits_begin(struct recording *recording);

/* Whether only its end still fits, so that it takes no more events. */
bool limits_is_full(const struct recording *recording);

/* Sees to it that the last chunk fits. */
void limits_before_end(struct recording *recording);

/* For the collector, once every sample from before `drained_ns` has been delivered. */
void limits_enforce(uint64_t drained_ns);

#endif
