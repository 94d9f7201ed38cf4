#include "reader/intern.h"

#include "base/hash.h"

#include <string.h>

struct entry {
    size_t key_size;
    char bytes[]; /* the object, then the key */
};

void *intern(struct intern_table *table, struct arena *arena, const void *key, size_t key_size,
             size_t object_size, bool *is_new)
{
    *is_new = false;
    uint64_t hash = hash_bytes(0, key, key_size);
    struct entry *entry;
    /* Keys with the same hash take the following ones. */
    for (; (entry = pointer_map_get(&table->entries, hash)); hash++) {
        if (entry->key_size == key_size && memcmp(entry->bytes + object_size, key, key_size) == 0) {
            return entry->bytes;
        }
    }
    entry = arena_alloc(arena, sizeof *entry + object_size + key_size + (object_size == 0));
    if (!entry || !pointer_map_put(&table->entries, hash, entry)) {
        return NULL;
    }
    entry->key_size = key_size;
    memcpy(entry->bytes + object_size, key, key_size);
    *is_new = true;
    return entry->bytes;
}
