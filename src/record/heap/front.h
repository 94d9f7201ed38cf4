/* libprof-heap stands in front of whichever allocator comes next in the loader's order, and passes
 * every call on unchanged. sampler/heap_front.h says what it does besides.
 *
 * An allocator may build one call on another, as the C++ library builds operator new on malloc, and
 * so come through here twice for one block. So a call counts its block only if the thread's
 * countdown has not moved meanwhile. malloc itself is built on nothing, and needs no such check. */
#ifndef PROF_HEAP_FRONT_H
#define PROF_HEAP_FRONT_H

#include "sampler/heap_front.h"

#define EXPORTED __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))

extern HIDDEN _Thread_local struct heap_countdown countdown;
extern HIDDEN heap_mark marks[HEAP_MARK_COUNT];

/* The next definition of a function, or NULL. */
typedef void any_function(void);
any_function *next_definition(const char *name);

/* Whether the program's calls of this function go to another definition, and not to ours. */
bool is_overridden(const char *name);
bool is_own_code(const void *address);

void report_allocation(const void *block, size_t size, const void *return_address);

/* `before` is the countdown from before the allocator was called. */
static inline void *count_block(void *block, size_t size, struct heap_countdown before,
                                const void *return_address)
{
    /* To the compiler an allocator changes no variable of ours. */
    atomic_signal_fence(memory_order_seq_cst);
    /* A new draw may happen to equal the old, which then was too small for this block too. */
    if (countdown.bytes_left == before.bytes_left && !heap_count_down(&countdown, size) &&
        countdown.random == before.random) {
        report_allocation(block, size, return_address);
    }
    return block;
}

/* For a block that is marked. */
uint32_t report_free_begins(const void *block);
void report_free_ends(uint32_t entry, const void *block, bool is_freed);
void report_free(const void *block);

#endif
