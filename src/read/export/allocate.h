/* Allocation for the exports. An export cannot do without memory, so running out ends the program
 * with a message and exit status 1. */
#ifndef PROF_EXPORT_ALLOCATE_H
#define PROF_EXPORT_ALLOCATE_H

#include <stddef.h>

/* Returns `block` unless it is NULL. */
__attribute__((returns_nonnull)) void *must_have(void *block);

/* Makes room for at least `count` items, of which the new ones are zero. Returns the array. */
__attribute__((returns_nonnull)) void *array_reserve(void *array, size_t *capacity, size_t count,
                                                     size_t item_size);

#endif
