/* Makes the CPU time add up, so that none goes missing in silence. Needs the recorder's lock.
 *
 * Samples can miss time: a thread is not found yet, blocks the signal, has no timer, or is off the
 * CPU at every tick. But the kernel knows the process's total. The balance is the CPU time that it
 * charged to the host outside pauses, less the library's own threads and all that signals stood
 * for.
 *
 * When the balance grows noticeable, an audit compares each thread's clock with its signals. What a
 * thread lacks is reported against it, with the reason. What is left, less what the next signals
 * are likely to bring, is reported against the process. Say that the clock has moved by 100 ms, our
 * threads took 1 ms and signals weighed 60 ms: the balance is 39 ms. If one thread has blocked the
 * signal and lacks 30 ms, that is its loss, and the other 9 ms are carried on, or are the process's
 * loss if the recording ends there.
 *
 * A surplus is carried on too, also to later recordings: a short recording has either no sample or
 * one that outweighs it, and only the sum over many is right. */
#ifndef PROF_COLLECTOR_CPU_ACCOUNTING_H
#define PROF_COLLECTOR_CPU_ACCOUNTING_H

#include "collector/state.h"

/* For the collector, from time to time. */
void accounting_tend(void);

/* Reports all that is missing, just before a recording begins or ends. Returns false if that takes
 * an audit, and so has to be done by the collector. */
bool accounting_settle(void);

/* The same for one thread, before it ends or leaves a recording. The second is for the collector.
 */
bool accounting_is_thread_settled(const struct thread *thread);
void accounting_settle_thread(struct thread *thread);

/* Of unsampled time that a handler reports, the part that has not been reported already. */
uint64_t accounting_unreported_part(struct thread *thread, uint64_t unsampled_us);

/* Whether more CPU time is missing than the known threads are likely to account for. */
bool accounting_is_short(void);

/* The CPU time that a process has spent before its first recording began. */
struct start_up_time {
    uint64_t loading_ns;
    uint64_t own_ns;
    /* The host's since it was loaded: with no timer, and then with one, whose first signal may
     * stand for that. */
    uint64_t untimed_ns;
    uint64_t timed_ns;
};

void accounting_report_start_up(struct recording *recording, struct start_up_time time);

#endif
