/* The usual walk, with as few cache lines and branches as can be. Safe in a signal handler.
 *
 * Nearly every rule needs only the stack and frame pointers, and then fits in 16 bits. Those from
 * permanent modules are kept in a small cache, each in one word with its address, so a frame costs
 * one load. Anything else is left to the full walker. */
#ifndef PROF_UNWIND_QUICK_WALK_H
#define PROF_UNWIND_QUICK_WALK_H

#include "unwind/walker.h"

enum { HINT_COUNT = 32 };

/* The lines of the cache that a thread's last walks used. The next mostly needs the same, and would
 * otherwise wait for each in turn. */
struct walk_hints {
    uint8_t lines[HINT_COUNT];
};

void walk_prefetch(const struct walk_hints *hints);

/* A host's sanitizer marks parts of its stack as forbidden. */
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
stack_word_at(uintptr_t address)
{
    uintptr_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

/* Walks the calling thread's stack in place, from the interrupted context up to `top`. Returns the
 * depth, and sets `end` to WALK_AT_ROOT or WALK_TOO_DEEP; or returns 0. `stack_pointers` may be
 * NULL. */
uint32_t walk_quickly(const ucontext_t *context, uintptr_t top, raw_frame *frames,
                      uintptr_t *stack_pointers, uint32_t max_depth, struct walk_hints *hints,
                      enum walk_end *end);

#endif
