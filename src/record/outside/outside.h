/* Records other processes with perf events. This is part of `prof`, and not of the library.
 *
 * The kernel copies a thread's registers and the top of its stack into a ring. We walk and name the
 * copy at once, with the library's own learner and walker, and write the library's own log. The
 * target runs none of our code and is never stopped, so nothing that happens to us can harm it.
 *
 * There is one session in a process, and its memory is from the pool. The calls come in this order.
 */
#ifndef PROF_OUTSIDE_OUTSIDE_H
#define PROF_OUTSIDE_OUTSIDE_H

#include "outside/outside_log.h"

#include <sys/types.h>

/* These three return 0 or a failure(). */
int outside_open(const struct outside_options *options);

/* Takes a process with its threads and descendants; or, with `awaits_exec`, a child of ours from
 * its next exec on. */
int outside_attach(const pid_t *pids, size_t count, bool awaits_exec);

int outside_start(const struct outside_destination *destination);

/* Waits a moment, or until `wake_fd` can be read, and writes what has happened. Returns false once
 * the time is up, the attached processes have ended, or the log's reader has left. */
bool outside_step(int wake_fd);

/* Ends the recordings, and frees the session at whatever stage. Returns 0 or a failure(). */
int outside_close(void);

#endif
