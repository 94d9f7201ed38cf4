/* The sources of a thread's signals: a CPU timer, and a perf event where that is not enough. */
#ifndef PROF_SAMPLER_TIMERS_H
#define PROF_SAMPLER_TIMERS_H

#include "sampler/kernel_timers.h"
#include "sampler/slot.h"

bool is_above_tick_rate(uint32_t hz);

/* Never above the tick rate, so that it needs no perf events. */
uint32_t default_rate(void);

/* Returns 0, or a failure() if the calling thread cannot have CPU timers at all. */
int timers_probe(void);

/* Gives the slot a new ticket, and starts a timer for it. Returns its id or a negative errno. */
int timer_start(struct slot *slot, uint32_t hz);

/* The same for a thread that has no slot yet. No tick counts until it has run for `delay_ns`. */
int timer_start_bare(pid_t tid, uint32_t hz, uint64_t ticket, uint64_t delay_ns);

/* Revokes the ticket too. */
void timer_stop(struct slot *slot, int timer);

/* See weigher_set_pace. The timer is kept, as there may be no room for another. */
void timer_set_pace(struct slot *slot, struct pace pace, uint64_t cpu_us, uint64_t timed_us);

/* False once the timer's thread has ended, even if another thread has its id now. */
bool timer_has_thread(int timer);

/* Adds a perf event to a slot that has a timer. Returns its descriptor or a negative errno. The
 * descriptor is in the caller's table, which must be private. */
int fast_clock_start(struct slot *slot, uint32_t period_us);
void fast_clock_set_period(struct slot *slot, int descriptor, uint32_t period_us);
void fast_clock_stop(struct slot *slot, int descriptor);

/* A machine's first perf event takes tens of milliseconds to open. This opens one that does nothing
 * but keep the others quick. Returns its descriptor or a negative errno. */
int fast_clocks_hold(void);

#endif
