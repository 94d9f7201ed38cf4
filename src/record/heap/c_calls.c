/* malloc and its kin. */
#include "heap/front.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#define CALLER __builtin_return_address(0)

enum call {
    MALLOC,
    FREE,
    CALLOC,
    REALLOC,
    REALLOCARRAY,
    POSIX_MEMALIGN,
    ALIGNED_ALLOC,
    MEMALIGN,
    VALLOC,
    PVALLOC,
    CALL_COUNT,
};

static const char *const names[CALL_COUNT] = {
    "malloc",         "free",          "calloc",   "realloc", "reallocarray",
    "posix_memalign", "aligned_alloc", "memalign", "valloc",  "pvalloc",
};

static void free_before_look_up(void *block);

/* Relaxed: every thread finds the same addresses, and looks for itself if it sees none. */
static _Atomic(any_function *) next[CALL_COUNT] = {[FREE] = (any_function *)free_before_look_up};
#define NEXT(call, name)                                                                           \
    ((__typeof__(name) *)atomic_load_explicit(&next[call], memory_order_relaxed))

static _Thread_local volatile bool is_looking_up;

/* The loader may allocate before any constructor has run. Returns false within itself: an older
 * dlsym calls calloc, and does without if that fails. */
__attribute__((noinline)) static bool look_up(void)
{
    if (is_looking_up) {
        return false;
    }
    is_looking_up = true;
    for (size_t i = 0; i < CALL_COUNT; i++) {
        atomic_store_explicit(&next[i], next_definition(names[i]), memory_order_relaxed);
    }
    is_looking_up = false;
    return true;
}

/* Now, since dlsym is not safe in a signal handler. */
__attribute__((constructor(101))) static void look_up_at_start(void)
{
    look_up();
}

static inline bool is_ready(enum call call)
{
    return atomic_load_explicit(&next[call], memory_order_relaxed) || look_up();
}

/* A thread's first call comes here, since its countdown starts at 0. */
__attribute__((noinline)) static void *malloc_and_count(size_t size, const void *caller)
{
    if (!is_ready(MALLOC)) {
        return NULL;
    }
    struct heap_countdown before = countdown;
    return count_block(NEXT(MALLOC, malloc)(size), size, before, caller);
}

EXPORTED void *malloc(size_t size)
{
    return heap_count_down(&countdown, size) ? NEXT(MALLOC, malloc)(size)
                                             : malloc_and_count(size, CALLER);
}

static void free_before_look_up(void *block)
{
    if (look_up()) {
        NEXT(FREE, free)(block);
    }
}

__attribute__((noinline)) static void free_marked(void *block)
{
    report_free(block);
    NEXT(FREE, free)(block);
}

EXPORTED void free(void *block)
{
    if (heap_is_marked(marks, block)) {
        free_marked(block);
    } else {
        NEXT(FREE, free)(block);
    }
}

/* The body of a call that only allocates. */
#define ALLOCATE(call, name, size, ...)                                                            \
    if (!is_ready(call)) {                                                                         \
        return NULL;                                                                               \
    }                                                                                              \
    struct heap_countdown before = countdown;                                                      \
    return count_block(NEXT(call, name)(__VA_ARGS__), size, before, CALLER)

EXPORTED void *calloc(size_t count, size_t size)
{
    ALLOCATE(CALLOC, calloc, count * size, count, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(ALIGNED_ALLOC, aligned_alloc, size, alignment, size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(MEMALIGN, memalign, size, alignment, size);
}

EXPORTED void *valloc(size_t size)
{
    ALLOCATE(VALLOC, valloc, size, size);
}

EXPORTED void *pvalloc(size_t size)
{
    ALLOCATE(PVALLOC, pvalloc, size, size);
}

EXPORTED int posix_memalign(void **out, size_t alignment, size_t size)
{
    if (!is_ready(POSIX_MEMALIGN)) {
        return ENOMEM;
    }
    struct heap_countdown before = countdown;
    int error = NEXT(POSIX_MEMALIGN, posix_memalign)(out, alignment, size);
    count_block(error ? NULL : *out, size, before, CALLER);
    return error;
}

/* The body of a call that resizes, which counts as a free and an allocation of the whole new size.
 * No result means failure, and then the old block lives on; unless the size was 0. */
#define RESIZE(call, name, size, is_empty, ...)                                                    \
    if (!is_ready(call)) {                                                                         \
        return NULL;                                                                               \
    }                                                                                              \
    uint32_t entry = heap_is_marked(marks, block) ? report_free_begins(block) : 0;                 \
    struct heap_countdown before = countdown;                                                      \
    void *resized = NEXT(call, name)(__VA_ARGS__);                                                 \
    if (entry) {                                                                                   \
        report_free_ends(entry, block, resized || (is_empty));                                     \
    }                                                                                              \
    return count_block(resized, size, before, CALLER)

EXPORTED void *realloc(void *block, size_t size)
{
    RESIZE(REALLOC, realloc, size, size == 0, block, size);
}

EXPORTED void *reallocarray(void *block, size_t count, size_t size)
{
    RESIZE(REALLOCARRAY, reallocarray, count * size, count == 0 || size == 0, block, count, size);
}
