/* Follows the targets through what the kernel reports: writes their samples, and keeps track of
 * their threads, programs and code. */
#ifndef PROF_OUTSIDE_FOLLOW_H
#define PROF_OUTSIDE_FOLLOW_H

#include "outside/targets.h"

void follow_prepare(uint32_t max_depth);

/* For perf_events_drain. */
void follow_record(struct perf_record *record);

/* Lets go of the ended threads whose totals are overdue. If records may have been dropped, also
 * finds the threads that have ended unseen. */
void follow_tidy_up(uint64_t drained_ns);

/* Writes the rest of the thread's time, and removes it. */
void follow_let_go(struct target_thread *thread, uint64_t time_ns, enum end_reason reason);

#endif
