/* The CPython that the host is linked with, if any. */
#ifndef PROF_SAMPLER_PYTHON_RUNTIME_H
#define PROF_SAMPLER_PYTHON_RUNTIME_H

#include "format/log_event.h"

#include <stdbool.h>
#include <stdint.h>

/* Makes its frames readable from now on, if its version is known. Call it on a thread of the
 * host's, before each recording that wants them. */
void python_runtime_prepare(void);

/* For the collector to call with each function that it names, so that a Python whose frames cannot
 * be read gets a note. */
void python_runtime_watch_for(const struct log_function *function);

/* Whether Python's objects come from an allocator that is built into it, with no way round. */
bool python_runtime_has_own_heap(void);

/* Why some or all Python frames are missing, for a note; or NULL. */
const char *python_runtime_shortcoming(void);

/* Whether a thread that sleeps on this futex is waiting for the global interpreter lock. */
bool python_runtime_is_gil(uintptr_t futex);

#endif
