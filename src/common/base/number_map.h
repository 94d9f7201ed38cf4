/* A hash table from 64-bit keys to nonzero 64-bit values. All zeros is an empty map. */
#ifndef PROF_BASE_NUMBER_MAP_H
#define PROF_BASE_NUMBER_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct number_map_entry {
    uint64_t key;
    uint64_t value; /* 0: the entry is free */
};

struct number_map {
    struct number_map_entry *entries;
    size_t capacity;
    size_t count;
};

/* Returns 0 if the key is absent. */
uint64_t number_map_get(const struct number_map *map, uint64_t key);

/* Starts to load the place of a key that will be needed soon. */
void number_map_prefetch(const struct number_map *map, uint64_t key);

/* Adds or replaces. Returns false, changing nothing, if memory runs out. */
bool number_map_put(struct number_map *map, uint64_t key, uint64_t value);

void number_map_remove(struct number_map *map, uint64_t key);

/* Frees the map's memory and leaves it empty. */
void number_map_clear(struct number_map *map);

#endif
