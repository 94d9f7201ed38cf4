/*
 * Memory for one piece of the program's work: a command, or a request to the server.
 *
 * Within pool_run, allocation never fails. If memory runs out, the work is abandoned where it
 * stands and pool_run returns. Either way all that it allocated is freed, and all that it deferred
 * is released, the newest first. So work needs no code to clean up, and a request that is too large
 * fails by itself. Only work that goes on for long has to give memory back with pool_free.
 *
 * A pool belongs to its thread, and pools do not nest. The libraries never use one.
 */
#ifndef PROF_BASE_POOL_H
#define PROF_BASE_POOL_H

#include <stdbool.h>
#include <stddef.h>

/* Returns false if memory ran out. */
bool pool_run(void (*work)(void *argument), void *argument);

/* `count` items of zeros. */
__attribute__((returns_nonnull)) void *pool_alloc(size_t count, size_t item_size);

/* Makes room for at least `count` items, of which the new ones are zero. Returns the array. */
__attribute__((returns_nonnull)) void *pool_reserve(void *array, size_t *capacity, size_t count,
                                                    size_t item_size);

/* Has `release(object)` called when the work ends, or when the result is given to pool_free. It
 * must not use the pool. */
void *pool_defer(void (*release)(void *object), void *object);

void pool_free(void *memory);

/* Abandons the work unless an allocation made elsewhere has succeeded. */
void pool_require(bool has_memory);

#endif
