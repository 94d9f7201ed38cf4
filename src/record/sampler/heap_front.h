/* What the recorder shares with libprof-heap, the *front* that stands before the host's allocator.
 *
 * The front does only what every allocation and free must: it counts bytes down, and looks at one
 * mark. The rest is in the recorder, behind the hooks. The two are separate files of any release,
 * so a change to anything here needs a new name for prof_heap_attach_1. */
#ifndef PROF_SAMPLER_HEAP_FRONT_H
#define PROF_SAMPLER_HEAP_FRONT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One for each thread. The allocation that uses it up is sampled. */
struct heap_countdown {
    uint64_t bytes_left;
    uint64_t interval; /* the mean that it was drawn with; 0: none has been drawn */
    uint64_t random;
};

/* Returns false, changing nothing, if an allocation of this size would use it up. */
static inline bool heap_count_down(struct heap_countdown *countdown, size_t size)
{
    if (__builtin_expect(size >= countdown->bytes_left, false)) {
        return false;
    }
    countdown->bytes_left -= size;
    return true;
}

/* A mark counts the sampled blocks whose addresses lead to it, so a block with a mark of 0 is not
 * one. Neighbours have neighbouring marks, which suits the cache. */
typedef _Atomic uint8_t heap_mark;
enum { HEAP_MARK_COUNT = 1 << 20 };

static inline heap_mark *heap_mark_of(heap_mark *marks, const void *block)
{
    uintptr_t address = (uintptr_t)block;
    return &marks[(address + (address >> 20)) / 16 % HEAP_MARK_COUNT];
}

static inline bool heap_is_marked(heap_mark *marks, const void *block)
{
    /* Relaxed: whatever gave this thread the block came after the mark was set. */
    return __builtin_expect(atomic_load_explicit(heap_mark_of(marks, block), memory_order_relaxed),
                            false);
}

/* All keep errno, and are safe in a signal handler. */
struct heap_hooks {
    /* For an allocation that heap_count_down has refused. `block` is NULL if it failed. */
    void (*sample)(struct heap_countdown *countdown, const void *block, size_t size,
                   const void *return_address);
    /* These two go around the free of a marked block, as its address may be reused at once. The
     * first returns 0 if the block was not sampled; then the second is not needed. */
    uint32_t (*begin_free)(const void *block);
    void (*end_free)(uint32_t entry, const void *block, bool is_freed);
};

struct heap_front {
    heap_mark *marks;
    struct heap_countdown *(*callers_countdown)(void);
    bool is_hidden; /* another allocator comes before it, so it reports nothing */
};

/* Defined by the front. The hooks must stay for ever. */
__attribute__((visibility("default"))) const struct heap_front *
prof_heap_attach_1(const struct heap_hooks *hooks);

#endif
