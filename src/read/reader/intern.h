/* Finds the one object that belongs to a key. All zeros is an empty table. */
#ifndef PROF_READER_INTERN_H
#define PROF_READER_INTERN_H

#include "base/arena.h"
#include "base/number_map.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct intern_table {
    struct number_map entries; /* their count numbers the objects */
};

/*
 * Returns the key's object, or NULL if memory runs out. A new one is zeroed and lives in `arena`.
 * With an `object_size` of 0, the object is a copy of the key with a zero byte after it.
 */
void *intern(struct intern_table *table, struct arena *arena, const void *key, size_t key_size,
             size_t object_size, bool *is_new);

/* The id of the object that was added last. */
static inline uint32_t intern_newest_id(const struct intern_table *table)
{
    return (uint32_t)(table->entries.count - 1);
}

static inline void intern_clear(struct intern_table *table)
{
    number_map_clear(&table->entries);
}

/* Maps whose values are pointers. */
static inline void *pointer_map_get(const struct number_map *map, uint64_t key)
{
    return (void *)(uintptr_t)number_map_get(map, key);
}

static inline bool pointer_map_put(struct number_map *map, uint64_t key, const void *pointer)
{
    return number_map_put(map, key, (uintptr_t)pointer);
}

#endif
