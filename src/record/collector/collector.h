/* The collector thread. It runs from the first recording until shortly after the last.
 *
 * In each round it finds new threads, ends the time of recordings that are due, drains the rings,
 * probes waiting threads, and runs the jobs that other threads have left for it. It makes a round
 * every 45 ms, or 90 while the host is calm, and at once when it is woken. Everything here needs
 * the recorder's lock, except collector_prepare. */
#ifndef PROF_COLLECTOR_COLLECTOR_H
#define PROF_COLLECTOR_COLLECTOR_H

#include "collector/state.h"

/* Does what needs the loader's locks, once. Returns 0 or a failure(). */
int collector_prepare(void);

/* Starts it if it is not running, and installs the handler. Returns 0 or a failure(). */
int collector_start(void);

/* Between these its thread stays, asleep if nothing records, so that one of our own threads can
 * start it. The first returns 0 or a failure(). */
int collector_stand_by(void);
void collector_stand_down(void);

/* Has the collector make a whole round, and in it call `job` (if not NULL) with the lock, after the
 * rings are drained. Lets go of the lock until that is done. The collector must be running. */
void collector_run(void (*job)(void *argument), void *argument);

#endif
