/* The sources of a thread's signals: a CPU timer, and above the tick rate a perf event as well. */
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

/* Revokes the ticket too. */
void timer_stop(struct slot *slot, int timer);

/* False once the timer's thread has ended, even if another thread has its id now. */
bool timer_has_thread(int timer);

/* Adds a perf event to a slot that has a timer. Returns its descriptor or a negative errno. The
 * descriptor is in the caller's table, which must be private. */
int fast_clock_start(struct slot *slot, uint32_t hz);
void fast_clock_stop(struct slot *slot, int descriptor);

#endif
