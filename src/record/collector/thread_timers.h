/* Starts and stops one thread's timer and perf event, within the user's limit on pending signals.
 * Needs the recorder's lock, and for a thread with a perf event, the collector. */
#ifndef PROF_COLLECTOR_THREAD_TIMERS_H
#define PROF_COLLECTOR_THREAD_TIMERS_H

#include "collector/state.h"

/* Restarts the timer at another rate; 0 is none. */
void thread_set_rate(struct thread *thread, uint32_t hz);

/* Restarts it at the same rate. The time since its last signal is unsampled, for this reason. */
void thread_restart_timer(struct thread *thread, enum loss_reason reason);

/* These leave its rate, as the thread should still be sampled. Any thread may call the first. */
void thread_stop_tick_timer(struct thread *thread);
void thread_stop_timer(struct thread *thread);
void thread_give_up_timer(struct thread *thread); /* and counts it as missed */

/* The CPU time since its timer began that no signal or report has accounted for. */
int64_t thread_unweighed_us(const struct thread *thread);

/* Adds a perf event if its rate calls for one. Returns 0 or a negative errno. */
int thread_add_fast_clock(struct thread *thread);

/* A paced perf event (see sampler/weigher.h), for a thread that has a timer. */
void thread_begin_pacing(struct thread *thread, struct pace pace);
void thread_end_pacing(struct thread *thread);

static inline bool thread_is_paced(const struct thread *thread)
{
    return thread->fast_fd >= 0 && thread->slot->weigher.pace.period_us;
}

void timers_read_quota(bool must_be_exact);
bool timers_allow_fast_clock(uint32_t hz);

#endif
