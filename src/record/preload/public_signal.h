/* Gives the host the signal that we sample with, as soon as it has a use for it. */
#ifndef PROF_PRELOAD_PUBLIC_SIGNAL_H
#define PROF_PRELOAD_PUBLIC_SIGNAL_H

#include "base/signal_names.h"

/* The host is about to handle, block or wait for these signals. Safe in its signal handlers. */
void public_signal_yield(uint64_t signals);

/* The same before it sets an action, which also takes SIGIO from sampler/overflow_guard.h. */
void public_signal_yield_action(int number);

/* For a program or a thread that starts, and may have inherited an action or a mask. */
void public_signal_yield_if_in_use(void);

#endif
