/* The library's threads. They block every signal, and have descriptor tables of their own.
 *
 * glibc runs the host's exit handlers on whichever thread ends last, and that must be one which
 * sees the host's descriptors. So a keeper thread, which shares the host's table, outlives all the
 * others.
 *
 * Creating a thread and joining one both call the host's allocator, which our threads must never
 * do. So only the host's threads do either, within its calls of the library. Where one of our
 * threads will have to start another, a spare is made beforehand, which waits with the host's
 * table. A thread that has ended is joined when the next is made, or at exit.
 *
 * The one exception is the starter of preload/cold_start.h. It acts as a thread of the host's
 * would, and exists only where the allocator is glibc's own. */
#ifndef PROF_BASE_OWN_THREAD_H
#define PROF_BASE_OWN_THREAD_H

#include "base/own_fd.h"

#include <stdint.h>

#define SPARE_THREAD_NAME "prof-spare"

/* `fd` is the thread's own copy of the descriptor, which it closes. */
typedef void own_thread_function(void *argument, struct own_fd fd);

/* Looks up what it needs in the C library. This takes the loader's lock. */
void own_threads_prepare(void);

/* Notes the cores that the process starts with, which ours will run on. */
void own_threads_note_affinity(void);
unsigned own_threads_core_count(void);

/* For the host's threads. Sees to it that a spare waits. Returns 0 or a negative errno. */
int own_thread_reserve(void);

/* Each reservation ends in one of these two, on any thread. The first sets the spare going with
 * `host_fd` (or none, if -1), and returns once it has its copy. */
void own_thread_start_reserved(const char *name, int host_fd, own_thread_function *run,
                               void *argument);
void own_thread_cancel_reservation(void);

/* Reserves and starts. */
int own_thread_start(const char *name, int host_fd, own_thread_function *run, void *argument);

/* Makes the starter, once in a process, and does not wait for it. It needs no keeper until it
 * leaves the host's table, of which it keeps standard error. Both return 0 or a negative errno. */
int own_thread_create_starter(own_thread_function *run, void *stack, size_t size);
int own_thread_leave_hosts_table(void);

/* Whether the calling thread has no seccomp filter. One may kill for a call that the host never
 * expected, and another thread can add one at any time, so ask just before each such call. */
bool own_thread_is_unconfined(void);

/* Asks the scheduler for short turns, which from Linux 6.12 on lets the calling thread run as soon
 * as it wakes on a crowded CPU. Its share stays the same. */
void own_thread_be_punctual(void);

/* Whether the calling thread is one of ours; or, for the second, is making one. */
bool is_on_own_thread(void);
bool is_in_own_thread_code(void);

bool is_own_thread(pid_t tid);
pid_t own_thread_any(void); /* or 0 */
unsigned own_thread_count(void);

/* The host's threads as the C library counts them, or -1 if it does not say. May be too high for a
 * moment, but never too low. */
int host_thread_count(void);

/* Ends the process as glibc would have done, had ours not been left running. */
void own_threads_exit_for_host(void);

/* Joins the threads that have ended, and lets no more end, so that no sanitizer finds one leaked.
 */
void own_threads_join_for_exit(void);

/* One of our threads adds its CPU time so far to the total. */
void own_thread_report_cpu(void);
uint64_t own_threads_cpu_ns(void);

void own_threads_reset_after_fork(void);

#endif
