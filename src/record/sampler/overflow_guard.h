/* Keeps a host alive when a perf event finds the user's queue of signals full.
 *
 * The reserved signal queues. If there is no room for it, the kernel sends SIGIO instead, whose
 * default action ends the process, and any of the user's processes can fill the queue at any time.
 * So while the library uses perf events that nobody asked for, it handles SIGIO, and drops those
 * that can only be its own. It does so only if the host has never set an action for SIGIO, and
 * gives it back before the host does. Every other SIGIO ends the process as it would have. */
#ifndef PROF_SAMPLER_OVERFLOW_GUARD_H
#define PROF_SAMPLER_OVERFLOW_GUARD_H

#include <signal.h>
#include <stdbool.h>

/* These need the recorder's lock. The first may be repeated, and returns whether it is in place. */
bool overflow_guard_install(void);
void overflow_guard_remove(void);

/* The host is about to set an action for SIGIO. Returns whether the guard must be removed first. */
bool overflow_guard_forbid(void);

/* If `action` is the guard, replaces it with the default. */
void overflow_guard_hide(struct sigaction *action);

#endif
