/* The moments at which a recording's time begins and ends. The CPU time is settled and the waits
 * are cut there, so that each event falls on one side. recording/recording.h has the states. Needs
 * the recorder's lock.
 *
 * Where that takes no file, any thread can do it, which makes short recordings cheap. Otherwise the
 * call returns false, and the collector must. */
#ifndef PROF_COLLECTOR_BOUNDARIES_H
#define PROF_COLLECTOR_BOUNDARIES_H

#include "collector/state.h"

/* For a recording that has begun already, this does nothing. */
bool boundary_begin(struct recording *recording);

/* Its end_reason must be set. Returns whether this call has ended its time. */
bool boundary_end(struct recording *recording);

/* Writes the notes that the host's threads have posted without the lock. */
void boundaries_write_posted_notes(void);

/* Timers may have become needless. They stay for a while, as the next recording often follows. */
void boundaries_linger(void);

/* The rest are for the collector. */

/* A job: sets the timers for the recordings that are starting, and begins those. */
void boundaries_begin_all(void *unused);

/* Before the rings are drained: ends the time of those that were asked to, or have met a limit. */
void boundaries_end_due(void);

/* Afterwards, when every sample from before `drained_ns` has been delivered. */
void boundaries_write_ends(uint64_t drained_ns);

#endif
