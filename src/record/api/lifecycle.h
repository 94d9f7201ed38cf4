/* The recorder through the life of the process: start-up, new threads, fork and exit. */
#ifndef PROF_API_LIFECYCLE_H
#define PROF_API_LIFECYCLE_H

#include "api/host_call.h"
#include "recording/state.h"

/* Runs by itself at start-up; an earlier constructor may get here first. */
void lifecycle_initialise(char *const *arguments);

/* Takes the recorder's lock, first noticing a fork that ran no handlers. */
void lifecycle_lock(void);

/* host_call_begin and lifecycle_lock, and their reverse. */
void lifecycle_enter(struct host_call *call);
void lifecycle_leave(const struct host_call *call);

/* False in a child of vfork or clone, where the recorder's memory is not this process's to use. */
bool lifecycle_is_own_process(void);

/* A thread that calls these is sampled from its first instruction to its last. */
void lifecycle_thread_begins(void);
void lifecycle_thread_ends(void);

/* Opens what is needed to see where threads wait, before a change of user closes it. */
void lifecycle_keep_thread_files(void);

/* See sampler/signal_setup.h. */
void lifecycle_move_to_reserved_signal(void);

/* The host is about to set an action for it. See sampler/overflow_guard.h. */
void lifecycle_give_back_sigio(void);

/* Ends every recording. It needs hardly any stack. */
void lifecycle_exit(void);

/* If nothing records, returns once the library's threads are gone. */
void lifecycle_await_no_threads(void);

/* The same, and then makes no system call at fork or exit, until the library is next called. */
void lifecycle_fall_dormant(void);

#endif
