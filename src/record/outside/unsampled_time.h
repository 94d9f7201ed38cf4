/* Makes each thread's time add up, by comparing its samples with its CPU time.
 *
 * A timer expires after each period of a thread's time on one CPU, and a sample weighs one period.
 * What is left over has three causes. Up to one period on each CPU is still under way; that is held
 * back, and is "not covered" if the thread ends. While a ring was full, samples were dropped.
 * Otherwise the timer expired in the kernel, where a user without privilege gets no sample.
 *
 * At 4 ms, a thread that has used 103 ms on one CPU and has 10 samples thus gets 40 ms of stacks,
 * 59 ms in the kernel, and 4 ms that are held back.
 *
 * The kernel does not say how much CPU time a thread had at an exec. It had at least what it has
 * when we hear of that, less the time that has passed, which is at most the interval between
 * drains. */
#ifndef PROF_OUTSIDE_UNSAMPLED_TIME_H
#define PROF_OUTSIDE_UNSAMPLED_TIME_H

#include "outside/targets.h"

void unsampled_time_prepare(uint32_t hz, bool samples_reach_kernel);

/* Counts a sample, and returns its weight in microseconds. */
uint64_t unsampled_time_count_sample(struct target_thread *thread, unsigned cpu);

/* Takes an ended thread's time on one CPU. Returns whether that was the last. */
bool unsampled_time_add_total(struct target_thread *thread, uint64_t ns);

/* The rings must be drained between reading a thread's time and settling it, so that no sample
 * that is on its way is taken for missing. */
void unsampled_time_read(struct target_thread *thread);
void unsampled_time_settle(struct target_thread *thread, uint64_t time_ns, bool is_last);

/* Gives the program that the thread has just left what is surely its own. */
void unsampled_time_settle_at_exec(struct target_thread *thread, uint64_t exec_ns);

#endif
