/*
 * Distinct rows, numbered from 0 in order of appearance: what the formats' tables are made of.
 * A row starts with its key, which must have no padding; the rest of a new row is zero. Rows never
 * move. All zeros is an empty table. Its memory is from the pool.
 */
#ifndef PROF_BASE_TABLE_H
#define PROF_BASE_TABLE_H

#include "base/pool.h"

#include <stddef.h>
#include <stdint.h>

struct table {
    void **rows;
    uint32_t count;
    size_t capacity;
    uint32_t *slots; /* a row's number plus one, or 0 */
    size_t slot_count;
    void **slab; /* that new rows are cut from; its first word points to the slab before */
    size_t slab_words;
    size_t used_words;
};

/* Finds or adds a row. */
__attribute__((returns_nonnull)) void *table_row(struct table *table, const void *key,
                                                 size_t key_size, size_t row_size);

/* NULL if there is no such row. */
void *table_find(const struct table *table, const void *key, size_t key_size);

uint32_t row_number(const void *row);
size_t row_key_size(const void *row);

/* For rows that are all key. These return the row's number. */
uint32_t table_add(struct table *table, const void *key, size_t key_size);
uint32_t table_add_text(struct table *table, const char *text);
uint32_t table_add_pointer(struct table *table, const void *pointer);

/* The pointer that table_add_pointer gave this number. */
const void *table_pointer(const struct table *table, uint32_t number);

/* The rows in another order, in a new array. `compare` is given pointers to its items. */
void **table_sorted(const struct table *table, int (*compare)(const void *, const void *));

void table_clear(struct table *table);

#endif
