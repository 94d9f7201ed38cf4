/* The hand-over between a process that has put off its recording and the thread that waits to
 * start it. preload/cold_start.h has the design. All of this is safe in a signal handler.
 *
 *   NONE --enter--> WAITING --finish, or the starter's time is up--> STARTING --leave--> NONE
 *                    |   ^
 *                   hold release
 *                    v   |
 *                    HELD --abandon--> NONE
 *
 * A child of vfork shares the state, and one of clone has a copy but no starter, so the state is
 * only for the process that has entered it. */
#ifndef PROF_SAMPLER_COLD_STATE_H
#define PROF_SAMPLER_COLD_STATE_H

#include "sampler/slot.h"

/* In the signals of the timer that runs meanwhile. No slot's ticket has this bit. */
#define COLD_TICKET (TICKET_MARK | UINT64_C(1) << 47)

/* `loader` is where the dynamic loader's code lies. */
void cold_state_enter(uintptr_t loader);

/* Whether the caller is the host's, in a process whose recording has yet to start. */
bool cold_state_applies(void);

/* For the starter. Returns true once it is to start the recording, and false if it is not needed.
 */
bool cold_state_await_turn(void);

/* For the starter when it has done: with the ticket of the host's thread, or 0. */
void cold_state_leave(uint64_t ticket);

/* Has the recording started now, if it was put off, and waits for that. The second is for a child
 * of vfork too. */
void cold_state_finish(void);
void cold_state_finish_for_parent(void);

/* The same for the handler. Returns the ticket to take its sample with, or else 0, and the tick
 * counts as missed. */
uint64_t cold_state_finish_at(const ucontext_t *context, bool is_in_our_call);
unsigned cold_state_missed_ticks(void);

/* Returns true if the recording is put off, and will stay so until it is released or abandoned. One
 * that is being started is waited for. */
bool cold_state_hold(void);
void cold_state_release(void);

/* Ends a hold, and with it the wish to record. The starter learns of it at once only with `wakes`.
 */
void cold_state_abandon(bool wakes);

#endif
