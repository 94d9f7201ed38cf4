/* Decides when a recording in a directory switches segments, and what it does when its consumer
 * stays away. Needs the recorder's lock. */
#ifndef PROF_COLLECTOR_ROTATION_H
#define PROF_COLLECTOR_ROTATION_H

#include <stdint.h>

/* For the collector, once every sample from before `drained_ns` has been delivered. */
void rotation_tend(uint64_t drained_ns);

#endif
