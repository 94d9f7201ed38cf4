/* glibc makes its blocking system calls in helpers that it does not export, and from 2.41 nearly
 * all in the same one. Every wait would then end in one unnamed frame, and not in read or poll. */
#ifndef PROF_STACKS_CALL_HELPERS_H
#define PROF_STACKS_CALL_HELPERS_H

#include "format/log_event.h"
#include "unwind/walker.h"

/* Takes them off a stack that is in a system call, and may overwrite a frame of it. `raw` has the
 * frames that it was named from. */
struct log_stack without_call_helpers(struct log_stack stack, const raw_frame *raw);

#endif
