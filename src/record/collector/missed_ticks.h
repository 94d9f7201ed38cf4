/* Gives threads perf events at rates that the tick could serve, while it is seen to miss them.
 * Needs the recorder's lock.
 *
 * On a crowded machine the scheduler often starts a thread just after a tick and stops it before
 * the next. The kernel keeps both the process's true CPU time and the time that its ticks found, so
 * the shortfall can be read. Once that is more than chance would explain, a lease begins, in which
 * busy threads get paced perf events (see sampler/weigher.h). It ends some seconds after the last
 * such sign. The host did not ask for them, so they are used only where they cannot harm it: never
 * under a seccomp filter, and with a signal that kills nobody.
 *
 * Only the collector may open a perf event, so a thread that lives for a millisecond has to wait
 * for it at its start. Most need not. Say that threads have lately lived for 1 ms, and the period
 * is 4 ms. Three of four then draw a first period that they will not reach. They start at once, and
 * leave the user code of their first millisecond to the samples of the fourth. */
#ifndef PROF_COLLECTOR_MISSED_TICKS_H
#define PROF_COLLECTOR_MISSED_TICKS_H

#include "collector/state.h"

/* These are for the collector. */

/* Begins, renews or ends the lease. May let go of the lock. */
void missed_ticks_review(void);

/* A signal came after so long a gap that this much has no stack. */
void missed_ticks_note_gap(uint64_t unsampled_us);

/* The thread has shown itself busy. */
void missed_ticks_tend_thread(struct thread *thread);

/* Jobs. The first takes what missed_ticks_thread_begins has filled in. */
void missed_ticks_add_first_clock(void *request);
void missed_ticks_end_lease(void *unused);

/* These are for the thread itself. */

struct first_clock {
    pid_t tid;
    struct pace pace;
};

/* Returns whether the thread should wait for a perf event. */
bool missed_ticks_thread_begins(struct thread *thread, struct first_clock *request);
void missed_ticks_thread_ends(void);

#endif
