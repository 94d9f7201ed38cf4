/* One table of an epoch. All zeros is an empty table. */
#ifndef PROF_READER_ID_TABLE_H
#define PROF_READER_ID_TABLE_H

#include "reader/intern.h"
#include "reader/list.h"

/* Ids come in order, unless chunks are missing. A large gap must not cost memory. */
struct id_table {
    struct list by_id;
    struct number_map after_gap;
};

/* NULL if it is unknown. */
static inline void *id_table_get(const struct id_table *table, uint64_t id)
{
    return id < table->by_id.count ? table->by_id.items[id]
                                   : pointer_map_get(&table->after_gap, id);
}

/* `entry` may be NULL. Returns false if memory runs out. */
static inline bool id_table_put(struct id_table *table, uint64_t id, const void *entry)
{
    enum { LARGEST_FILLED_GAP = 2 };
    if (id > table->by_id.count + LARGEST_FILLED_GAP) {
        number_map_remove(&table->after_gap, id);
        return !entry || pointer_map_put(&table->after_gap, id, entry);
    }
    while (table->by_id.count <= id) {
        if (!list_push(&table->by_id, id_table_get(table, table->by_id.count))) {
            return false;
        }
    }
    table->by_id.items[id] = (void *)(uintptr_t)entry;
    return true;
}

static inline void id_table_clear(struct id_table *table)
{
    list_clear(&table->by_id);
    number_map_clear(&table->after_gap);
}

#endif
