/* Chooses the sampling signal and installs the handler. It is never removed: a signal that is still
 * on its way could kill the host. */
#ifndef PROF_SAMPLER_SIGNAL_SETUP_H
#define PROF_SAMPLER_SIGNAL_SETUP_H

#include <signal.h>
#include <stdbool.h>

/* SIGURG, or what PROF_SIGNAL says; or a failure() if that is no usable signal. */
int sampling_signal(void);

/* Returns 0 or a failure(). A handler that the host has installed gets the signals that are not
 * ours. */
int handler_install(void);

/* Puts the handler back if the host has only reset the signal. Returns false if the host has
 * installed a handler of its own instead. */
bool handler_keep_installed(void);

/* Changes or reads what the host sees as its action, leaving ours installed. Either may be NULL. */
void handler_swap_host_action(const struct sigaction *action, struct sigaction *before);

#endif
