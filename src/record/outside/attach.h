/* Gives perf events to the threads that are there already. Later ones inherit them. */
#ifndef PROF_OUTSIDE_ATTACH_H
#define PROF_OUTSIDE_ATTACH_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* See outside_attach. Returns 0 or a failure(). */
int attach_processes(const pid_t *pids, size_t count, bool awaits_exec);

/* Once the log is open: begins the recordings of the named processes, and notes the descendants
 * that were closed to us. */
void attach_announce(void);

#endif
