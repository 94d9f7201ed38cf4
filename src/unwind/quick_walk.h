/* The usual walk, with as few cache lines and branches as can be. Safe in a signal handler.
 *
 * Nearly every rule needs only the stack and frame pointers, and then fits in 16 bits. Those of
 * return addresses in permanent modules are kept in a small cache, each in one word with its
 * address, so a frame costs one load. Anything else is left to the full walker. */
#ifndef PROF_UNWIND_QUICK_WALK_H
#define PROF_UNWIND_QUICK_WALK_H

#include "unwind/walker.h"

/* Walks the calling thread's stack in place, from the interrupted context up to `top`. Returns the
 * depth, and sets `end` to WALK_AT_ROOT or WALK_TOO_DEEP; or returns 0. */
uint32_t walk_quickly(const ucontext_t *context, uintptr_t top, raw_frame *frames,
                      uint32_t max_depth, enum walk_end *end);

#endif
