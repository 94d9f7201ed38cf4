#include "base/number_map.h"

#include "base/hash.h"
#include "base/memory.h"

enum { FIRST_CAPACITY = 16 };

static size_t home_of(const struct number_map *map, uint64_t key)
{
    return hash_number(key) & (map->capacity - 1);
}

/* The key's entry, or the free one where it would go. */
static struct number_map_entry *find_entry(const struct number_map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (map->entries[index].value && map->entries[index].key != key) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->entries[index];
}

static bool grow(struct number_map *map)
{
    struct number_map larger = {
        .capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY,
        .count = map->count,
    };
    larger.entries = memory_alloc(larger.capacity * sizeof *larger.entries);
    if (!larger.entries) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].value) {
            *find_entry(&larger, map->entries[i].key) = map->entries[i];
        }
    }
    number_map_clear(map);
    *map = larger;
    return true;
}

uint64_t number_map_get(const struct number_map *map, uint64_t key)
{
    return map->count ? find_entry(map, key)->value : 0;
}

void number_map_prefetch(const struct number_map *map, uint64_t key)
{
    if (map->count) {
        __builtin_prefetch(&map->entries[home_of(map, key)]);
    }
}

bool number_map_put(struct number_map *map, uint64_t key, uint64_t value)
{
    if (4 * map->count >= 3 * map->capacity && !grow(map)) {
        return false;
    }
    struct number_map_entry *entry = find_entry(map, key);
    if (!entry->value) {
        map->count++;
    }
    *entry = (struct number_map_entry){key, value};
    return true;
}

void number_map_remove(struct number_map *map, uint64_t key)
{
    if (!number_map_get(map, key)) {
        return;
    }
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(find_entry(map, key) - map->entries);
    /* Entries that had to pass this place on their way from home move back into it. */
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        size_t from_home = (next - home_of(map, map->entries[next].key)) & mask;
        if (from_home >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

void number_map_clear(struct number_map *map)
{
    memory_free(map->entries, map->capacity * sizeof *map->entries);
    *map = (struct number_map){0};
}
