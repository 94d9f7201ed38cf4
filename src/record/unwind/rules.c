#include "unwind/rules.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/number_map.h"

#include <string.h>

#define NO_BLOCK SIZE_MAX

enum {
    MAX_RULES = 1 << 14,
    MAX_REMEMBERED = MAX_RULES,
    DESCRIPTION_SEED = 0x1000, /* rules and their descriptions share one map */
};

struct rule *all_rules;
static size_t rule_count;
static struct number_map rule_ids;

bool rules_open(void)
{
    rule_count = RULE_FIRST_ORDINARY;
    all_rules = memory_alloc(MAX_RULES * sizeof *all_rules);
    return all_rules != NULL;
}

void rules_close(void)
{
    memory_free(all_rules, MAX_RULES * sizeof *all_rules);
    all_rules = NULL;
    number_map_clear(&rule_ids);
}

void rules_reset_after_fork(void)
{
    all_rules = NULL;
    rule_ids = (struct number_map){0};
}

rule_id rule_intern(const struct rule *rule)
{
    uint64_t key = hash_bytes(0, rule, sizeof *rule);
    uint64_t id = number_map_get(&rule_ids, key);
    if (id) {
        return (rule_id)id;
    }
    if (rule_count == MAX_RULES || !number_map_put(&rule_ids, key, rule_count)) {
        return RULE_UNLEARNED;
    }
    all_rules[rule_count] = *rule;
    return (rule_id)rule_count++;
}

void rule_remember(const void *description, size_t size, rule_id rule)
{
    if (rule != RULE_UNLEARNED && rule_ids.count < MAX_REMEMBERED) {
        number_map_put(&rule_ids, hash_bytes(DESCRIPTION_SEED, description, size), rule);
    }
}

rule_id rule_recall(const void *description, size_t size)
{
    return (rule_id)number_map_get(&rule_ids, hash_bytes(DESCRIPTION_SEED, description, size));
}

void rule_table_init(struct rule_table *table, size_t code_size)
{
    *table = (struct rule_table){.block_count = code_size / RULE_BLOCK_SIZE + 1};
}

void rule_table_release(struct rule_table *table)
{
    memory_free(table->blocks, table->block_count * sizeof(rule_block));
    arena_clear(&table->lists);
    rule_table_init(table, 0);
}

static void load_block(struct rule_batch *batch, size_t block)
{
    static const struct rule_row empty[] = {{0, RULE_UNLEARNED}, {RULE_BLOCK_SIZE, RULE_UNLEARNED}};
    /* Relaxed: this thread is the only one that stores. */
    const struct rule_row *old = atomic_load_explicit(&batch->blocks[block], memory_order_relaxed);
    batch->block = block;
    batch->old = old ? old : empty;
    batch->done = batch->count = 0;
}

/* Carries the new list on to `end`, with `rule` wherever the old one has none. */
static void extend(struct rule_batch *batch, size_t end, rule_id rule)
{
    while (batch->done < end) {
        const struct rule_row *old = batch->old;
        rule_id chosen = old->rule == RULE_UNLEARNED ? rule : old->rule;
        batch->has_changes |= chosen != old->rule;
        if (batch->count == 0 || batch->rows[batch->count - 1].rule != chosen) {
            batch->rows[batch->count++] = (struct rule_row){(uint16_t)batch->done, chosen};
        }
        batch->done = old[1].start < end ? old[1].start : end;
        batch->old += batch->done == old[1].start;
    }
}

static void publish_block(struct rule_batch *batch)
{
    if (!batch->has_changes) {
        return;
    }
    extend(batch, RULE_BLOCK_SIZE, RULE_UNLEARNED);
    batch->has_changes = false;
    batch->rows[batch->count++] = (struct rule_row){RULE_BLOCK_SIZE, RULE_UNLEARNED};

    struct rule_row *list = arena_alloc(&batch->table->lists, batch->count * sizeof *list);
    if (list) {
        memcpy(list, batch->rows, batch->count * sizeof *list);
        /* Pairs with rule_table_find. */
        atomic_store_explicit(&batch->blocks[batch->block], list, memory_order_release);
    }
}

bool rule_batch_begin(struct rule_batch *batch, struct rule_table *table)
{
    batch->table = table;
    batch->block = NO_BLOCK;
    batch->has_changes = false;
    batch->blocks = atomic_load_explicit(&table->blocks, memory_order_relaxed); /* our own store */
    if (!batch->blocks) {
        batch->blocks = memory_alloc(table->block_count * sizeof(rule_block));
        /* Pairs with rule_table_find. */
        atomic_store_explicit(&table->blocks, batch->blocks, memory_order_release);
    }
    return batch->blocks != NULL;
}

void rule_batch_add(struct rule_batch *batch, size_t start, size_t end, rule_id rule)
{
    size_t table_end = batch->table->block_count * RULE_BLOCK_SIZE;
    end = end < table_end ? end : table_end;
    while (start < end && rule != RULE_UNLEARNED) {
        if (start / RULE_BLOCK_SIZE != batch->block || start % RULE_BLOCK_SIZE < batch->done) {
            publish_block(batch);
            load_block(batch, start / RULE_BLOCK_SIZE);
        }
        size_t base = batch->block * RULE_BLOCK_SIZE;
        size_t stop = end - base < RULE_BLOCK_SIZE ? end - base : RULE_BLOCK_SIZE;
        extend(batch, start - base, RULE_UNLEARNED);
        extend(batch, stop, rule);
        start = base + stop;
    }
}

void rule_batch_end(struct rule_batch *batch)
{
    publish_block(batch);
}
