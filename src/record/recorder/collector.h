/* The collector thread. It runs from the first recording until shortly after the last. Everything
 * here needs the recorder's lock, except collector_prepare. */
#ifndef PROF_RECORDER_COLLECTOR_H
#define PROF_RECORDER_COLLECTOR_H

#include <stdbool.h>

/* Does what needs the loader's locks, once. Returns 0 or a failure(). */
int collector_prepare(void);

bool collector_is_running(void);

/* Starts it if it is not running, and installs the handler. Returns 0 or a failure(). */
int collector_start(void);

/* Between these its thread stays, asleep if nothing records, so that one of our own threads can
 * start it. The first returns 0 or a failure(). */
int collector_stand_by(void);
void collector_stand_down(void);

/* Has the collector empty the rings and then call `job` (if not NULL) with the lock. Lets go of the
 * lock until that is done. The collector must be running. */
void collector_run(void (*job)(void *argument), void *argument);

/* A job: sets the timers for the recordings that are starting, and begins those. */
void collector_begin_recordings(void *unused);

/* Has it look for new threads more often for a moment, as they often follow the start of a
 * recording. */
void collector_expect_threads(void);

/* Has it stop at once if nothing records. */
void collector_skip_lingering(void);

void collector_reset_after_fork(void);

#endif
