/* The library's threads. They block every signal, and have descriptor tables of their own.
 *
 * glibc runs the host's exit handlers on whichever thread ends last, and that must be one which
 * sees the host's descriptors. So a keeper thread, which shares the host's table, outlives all the
 * others. It also starts threads for those that can no longer see the host's descriptors. */
#ifndef PROF_BASE_OWN_THREAD_H
#define PROF_BASE_OWN_THREAD_H

#include "base/own_fd.h"

#include <stdint.h>

/* `fd` is the thread's own copy of the descriptor, which it closes. */
typedef void own_thread_function(void *argument, struct own_fd fd);

/* Looks up what it needs in the C library. This takes the loader's lock. */
void own_threads_prepare(void);

/* Notes the cores that the process starts with, which ours will run on. */
void own_threads_note_affinity(void);

/* Starts a thread that keeps `host_fd` (or none, if -1), and returns once it has its copy.
 * Returns 0 or a negative errno. */
int own_thread_start(const char *name, int host_fd, own_thread_function *run, void *argument);

/* Whether the calling thread is one of ours, or is starting one. */
bool is_in_own_thread_code(void);

bool is_own_thread(pid_t tid);
pid_t own_thread_any(void); /* or 0 */
unsigned own_thread_count(void);

/* The host's threads as the C library counts them, or -1 if it does not say. May be too high for a
 * moment, but never too low. */
int host_thread_count(void);

/* Ends the process as glibc would have done, had ours not been left running. */
void own_threads_exit_for_host(void);

/* One of our threads adds its CPU time so far to the total. */
void own_thread_report_cpu(void);
uint64_t own_threads_cpu_ns(void);

void own_threads_reset_after_fork(void);

#endif
