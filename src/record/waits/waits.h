/* Finds out where threads wait, without ever signalling them. Needs the recorder's lock.
 *
 * Each thread that a wall-clock recording covers has a tracker. Every 10 to 100 ms (probe_rate.h)
 * the collector makes a round of probes: it reads a thread's CPU clock, and if the thread has newly
 * blocked, copies its stack (thread_probe.h). The tracker turns those probes into waits
 * (wait_tracker.h). This file has the schedule. A thread that has been idle for long is probed less
 * often, and all probes together are held to a twentieth of a core.
 *
 * A tracker belongs to its thread and not to a recording, so that overlapping recordings hold the
 * very same events. No wait may then lie across the start or the end of a recording, so at those
 * moments every thread's wait is cut: reported so far, and continued as a new piece. Probes and
 * cuts read /proc, so both are for the collector, whose descriptors are its own. */
#ifndef PROF_WAITS_WAITS_H
#define PROF_WAITS_WAITS_H

#include "recording/recording.h"

/* Probes the threads that are due, letting go of the lock for each. Returns false if one is gone.
 */
bool waits_probe_threads(void);
uint64_t waits_next_probe_ns(void);

/* Reports every thread's waits up to this moment. */
void waits_cut(uint64_t now_ns);
void waits_cut_thread(struct thread *thread);

/* No wait that is yet to be reported begins before this. It is `latest_ns` at most. */
uint64_t waits_reported_until_ns(uint64_t latest_ns);

/* Cuts for a recording that is about to begin, and has every thread's state reported soon after. */
void waits_begin(uint64_t now_ns);

/* Begins to track the thread, if a wall-clock recording covers it. */
void waits_track(struct thread *thread);
void waits_thread_ends(struct thread *thread);

/* `event` is a sample, or a loss. */
void waits_note_cpu(struct thread *thread, const struct log_event *event);

/* Must be called between hiding modules and freeing them. */
void waits_forget_hidden_modules(void);

/* Once no thread is left. */
void waits_release(void);
void waits_reset_after_fork(void);

#endif
