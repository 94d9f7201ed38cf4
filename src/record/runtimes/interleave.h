/* Puts a sample's script frames among its native ones. For the collector alone. */
#ifndef PROF_RUNTIMES_INTERLEAVE_H
#define PROF_RUNTIMES_INTERLEAVE_H

#include "format/log_event.h"
#include "sampler/script_stack.h"

/* `stack_pointers` has one entry for each native frame. The result is valid until the next call. */
struct log_stack interleave(struct log_stack native, const uintptr_t *stack_pointers,
                            const struct script_trace *script);

#endif
