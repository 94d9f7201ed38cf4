/* Keeps samples out of the host's handlers while they run on a small alternate stack.
 *
 * The guard is the reserved signal, added unseen to a handler's mask. A handler that leaves by a
 * jump or an exception keeps its mask, and the host cannot unblock a signal that it does not know
 * of. The thread would get no more samples, and a setuid in any other would wait for it for ever.
 * Such a handler has SA_NODEFER, or the host unblocks its signal. Either way the host has allowed
 * for a second signal frame, so the guard is dropped, unless a stack is too small for even that.
 *
 * A thread may hold the guard all the same: on such a stack, or in a handler that waits for the
 * very thread that calls setuid. So that call first lifts it in every other thread, with a message
 * on glibc's other private signal, whose handler changes the mask that the thread returns to. */
#ifndef PROF_PRELOAD_HANDLER_GUARD_H
#define PROF_PRELOAD_HANDLER_GUARD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef int action_call(int number, const struct sigaction *action, struct sigaction *before);

/* From now on handlers are guarded, those that are installed too. */
void handler_guards_begin(action_call *next, bool fits_two_frames);

/* sigaction, with the guard put in and hidden. */
int handler_guard_change_action(action_call *next, int number, const struct sigaction *action,
                                struct sigaction *before);

/* The calling thread is about to unblock these. */
void handler_guard_release(uint64_t signals);

/* The calling thread is about to change its user or group. */
void handler_guards_lift(void);

#endif
