/* The signal handler. It takes no lock, allocates nothing and makes no cancellable call. It waits
 * only in a cold process, once: see cold_state.h. */
#ifndef PROF_SAMPLER_HANDLER_H
#define PROF_SAMPLER_HANDLER_H

#include <signal.h>
#include <stdatomic.h>

/* glibc's two signals, which it lets no program name. signal_setup.h says how we use the second. */
enum { CANCEL_SIGNAL = 32, RESERVED_SIGNAL = 33 };

/* What the host wants done with signals of this number that are not ours. Never NULL once the
 * handler is installed. */
extern _Atomic(const struct sigaction *) host_action;

/* While this is above 0, such a signal is put back and blocked in the calling thread, whose mask
 * must be restored afterwards. */
extern _Thread_local volatile sig_atomic_t host_action_holds;

/* Set while the library unblocks the signal after a call of its own, whose time the sample is. */
extern _Thread_local volatile sig_atomic_t is_leaving_deep_call;

void handle_sampling_signal(int number, siginfo_t *info, void *context);

/* For a handler: has the signal do what it would without one, once the handler returns. */
void handler_take_default_action(int number);

void handler_reset_after_fork(void);

#endif
