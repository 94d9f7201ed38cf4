/*
 * The shared objects of the public API, each kept once. A reader adds to its store; the reader and
 * its profiles keep it alive. The calls that return a pointer give NULL if memory runs out.
 *
 * Text in a model must come from store_text, since it is compared by address.
 */
#ifndef PROF_READER_STORE_H
#define PROF_READER_STORE_H

#include "reader/intern.h"
#include "reader/list.h"

#include <prof/reader.h>

#include <stdatomic.h>

enum marker {
    MARKER_TRUNCATED,
    MARKER_LOST,
    MARKER_UNSAMPLED,
    MARKER_KERNEL,
    MARKER_NATIVE,
    MARKER_OVERHEAD,
    MARKER_UNKNOWN,
    MARKER_COUNT,
};

struct store {
    atomic_uint references;
    struct arena arena;
    size_t text_bytes;
    const char *empty_text;
    struct intern_table texts;
    struct intern_table modules;
    struct intern_table functions;
    struct list functions_by_id;
    struct intern_table frames;
    struct intern_table threads;
    struct intern_table tags;
    struct number_map stacks; /* those that are not their caller's first callee */
    uint32_t stack_count;
    const struct prof_stack *markers[MARKER_COUNT];
};

struct stored_stack {
    struct prof_stack stack;
    uint64_t loaded_ns; /* where prof_profile_load adds up, with no table; 0 at other times */
    const struct prof_stack *first_callee; /* most have no other, and so need no table */
};

static inline struct stored_stack *stored_stack_of(const struct prof_stack *stack)
{
    return (struct stored_stack *)(uintptr_t)stack;
}

struct store *store_new(void);
struct store *store_retain(struct store *store);
void store_release(struct store *store);

const char *store_bytes(struct store *store, const char *text, size_t size);
const char *store_text(struct store *store, const char *text);

const struct prof_module *store_module(struct store *store, const struct prof_module *model);

/* `namesake` tells apart functions that are otherwise the same. */
const struct prof_function *store_function(struct store *store, const struct prof_function *model,
                                           uint64_t namesake);

const struct prof_frame *store_frame(struct store *store, const struct prof_frame *model);

/* `caller` is NULL for the outermost frame. */
const struct prof_stack *store_stack(struct store *store, const struct prof_stack *caller,
                                     const struct prof_frame *frame);

/* A stack of one frame, such as [lost]. */
const struct prof_stack *store_marker(struct store *store, enum marker marker);

const struct prof_thread_info *store_thread(struct store *store,
                                            const struct prof_thread_info *model);

/* The text in `tags` may come from anywhere. */
const struct prof_tags *store_tags(struct store *store, const struct prof_tags *tags);

#endif
