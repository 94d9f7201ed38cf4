/* The signal handler. It takes no lock, allocates nothing and makes no cancellable call. */
#ifndef PROF_SAMPLER_HANDLER_H
#define PROF_SAMPLER_HANDLER_H

#include <signal.h>
#include <stdatomic.h>

/* What the host wants done with signals of this number that are not ours. Never NULL once the
 * handler is installed. */
extern _Atomic(const struct sigaction *) host_action;

void handle_sampling_signal(int number, siginfo_t *info, void *context);

void handler_reset_after_fork(void);

#endif
