#include "base/table.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 64, SLAB_WORDS = 1024 };

/* Stands before each row. */
struct row_header {
    uint32_t number;
    uint32_t key_size;
};

uint32_t row_number(const void *row)
{
    return ((const struct row_header *)row)[-1].number;
}

size_t row_key_size(const void *row)
{
    return ((const struct row_header *)row)[-1].key_size;
}

/* The key's slot, or the free one where it belongs. */
static uint32_t *find_slot(const struct table *table, const void *key, size_t key_size)
{
    for (uint64_t position = hash_bytes(0, key, key_size);; position++) {
        uint32_t *slot = &table->slots[position & (table->slot_count - 1)];
        if (*slot == 0) {
            return slot;
        }
        const void *row = table->rows[*slot - 1];
        if (row_key_size(row) == key_size && memcmp(row, key, key_size) == 0) {
            return slot;
        }
    }
}

static void add_slots(struct table *table)
{
    pool_free(table->slots);
    table->slot_count = table->slot_count ? 2 * table->slot_count : FIRST_SLOT_COUNT;
    table->slots = pool_alloc(table->slot_count, sizeof *table->slots);
    for (uint32_t i = 0; i < table->count; i++) {
        *find_slot(table, table->rows[i], row_key_size(table->rows[i])) = i + 1;
    }
}

static void *cut_from_slab(struct table *table, size_t size)
{
    size_t words = (size + sizeof(void *) - 1) / sizeof(void *);
    if (table->used_words + words > table->slab_words) {
        void **older = table->slab;
        table->slab_words = SLAB_WORDS + words;
        table->slab = pool_alloc(table->slab_words, sizeof(void *));
        table->slab[0] = older;
        table->used_words = 1;
    }
    table->used_words += words;
    return table->slab + table->used_words - words;
}

void *table_row(struct table *table, const void *key, size_t key_size, size_t row_size)
{
    if (table->count >= table->slot_count / 2) {
        add_slots(table);
    }
    uint32_t *slot = find_slot(table, key, key_size);
    if (*slot == 0) {
        struct row_header *header = cut_from_slab(table, sizeof *header + row_size);
        *header = (struct row_header){table->count, (uint32_t)key_size};
        memcpy(header + 1, key, key_size);
        table->rows =
            pool_reserve(table->rows, &table->capacity, table->count + 1, sizeof *table->rows);
        table->rows[table->count] = header + 1;
        *slot = ++table->count;
    }
    return table->rows[*slot - 1];
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
    uint32_t slot = table->count ? *find_slot(table, key, key_size) : 0;
    return slot ? table->rows[slot - 1] : NULL;
}

uint32_t table_add(struct table *table, const void *key, size_t key_size)
{
    return row_number(table_row(table, key, key_size, key_size));
}

uint32_t table_add_text(struct table *table, const char *text)
{
    return table_add(table, text, strlen(text) + 1);
}

uint32_t table_add_pointer(struct table *table, const void *pointer)
{
    return table_add(table, &pointer, sizeof pointer);
}

const void *table_pointer(const struct table *table, uint32_t number)
{
    return *(const void *const *)table->rows[number];
}

void **table_sorted(const struct table *table, int (*compare)(const void *, const void *))
{
    void **rows = pool_alloc(table->count, sizeof *rows);
    if (table->count > 0) {
        qsort(memcpy(rows, table->rows, table->count * sizeof *rows), table->count, sizeof *rows,
              compare);
    }
    return rows;
}

void table_clear(struct table *table)
{
    for (void **older; table->slab; table->slab = older) {
        older = table->slab[0];
        pool_free(table->slab);
    }
    pool_free(table->rows);
    pool_free(table->slots);
    *table = (struct table){0};
}
