/* Rules, and the tables that say which rule holds at which address.
 *
 * The collector alone adds; signal handlers on any thread look up at the same time, with no lock.
 * Nothing that a handler can reach is ever changed or moved. A rule is written before any list
 * that has its id. A table has one list of rows for each block of code, and to add rows the
 * collector builds a new list and swaps one pointer. Old lists stay until the table is freed. */
#ifndef PROF_UNWIND_RULES_H
#define PROF_UNWIND_RULES_H

#include "base/arena.h"
#include "unwind/cpu.h"

#include <stdatomic.h>

enum {
    BASE_CALLER_SP = 62, /* the stack pointer that this same rule gives */
    BASE_UNKNOWN = 63,
    SOURCE_OFFSET_BITS = 25,
};

/* A value is `base + offset`, or else the word at that address. */
struct source {
    signed offset : SOURCE_OFFSET_BITS;
    unsigned base : 6; /* a register, or one of the BASE_ values */
    unsigned is_load : 1;
};

/* Where the caller's registers come from. */
struct rule {
    struct source sp;
    struct source pc;
    struct source saved[CPU_SAVED_COUNT];
};

static inline struct source source_make(unsigned base, int offset, bool is_load)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion" /* the caller sees that both fit their bit-fields */
    return (struct source){.offset = offset, .base = base, .is_load = is_load};
#pragma GCC diagnostic pop
}

/* A rule that leaves the frame pointer as it is, and knows nothing of the other registers. */
static inline struct rule rule_make(struct source sp, struct source pc)
{
    struct rule rule = {.sp = sp, .pc = pc, .saved = {source_make(CPU_FP, 0, false)}};
    for (int i = 1; i < CPU_SAVED_COUNT; i++) {
        rule.saved[i] = source_make(BASE_UNKNOWN, 0, false);
    }
    return rule;
}

typedef uint16_t rule_id;

enum {
    RULE_UNLEARNED,
    RULE_ROOT,         /* the outermost frame */
    RULE_SIGNAL_FRAME, /* the kernel saved all registers here */
    RULE_UNUSABLE,     /* the unwind data is broken, or says more than a rule can */
    RULE_FIRST_ORDINARY,
};

enum { RULE_BLOCK_SIZE = 256 };

/* Holds from `start` in its block up to the next row. The last row starts at RULE_BLOCK_SIZE. */
struct rule_row {
    uint16_t start;
    rule_id rule;
};

typedef _Atomic(const struct rule_row *) rule_block;

struct rule_table {
    _Atomic(rule_block *) blocks; /* NULL until the first rule */
    size_t block_count;
    struct arena lists;
};

/* Indexed by id. */
extern struct rule *all_rules;

/* Safe in a signal handler. `offset` must be within the size that the table was made for. */
static inline rule_id rule_table_find(const struct rule_table *table, size_t offset)
{
    /* Pairs with rule_batch_begin. */
    rule_block *blocks = atomic_load_explicit(&table->blocks, memory_order_acquire);
    if (!blocks) {
        return RULE_UNLEARNED;
    }
    /* Pairs with publish_block: the list, and the rules that it names, are complete. */
    const struct rule_row *row =
        atomic_load_explicit(&blocks[offset / RULE_BLOCK_SIZE], memory_order_acquire);
    if (!row) {
        return RULE_UNLEARNED;
    }
    while (row[1].start <= offset % RULE_BLOCK_SIZE) {
        row++;
    }
    return row->rule;
}

bool rules_open(void);
void rules_close(void);
void rules_reset_after_fork(void);

/* The same rule always gets the same id. Gives RULE_UNLEARNED if there is no room for it. */
rule_id rule_intern(const struct rule *rule);

/* Notes the rule that some description of it came to, and gives it again; or RULE_UNLEARNED. */
void rule_remember(const void *description, size_t size, rule_id rule);
rule_id rule_recall(const void *description, size_t size);

void rule_table_init(struct rule_table *table, size_t code_size);
void rule_table_release(struct rule_table *table);

/* Gathers ranges that come in rising order, so that each block's list is rebuilt once. */
struct rule_batch {
    struct rule_table *table;
    rule_block *blocks;
    size_t block;
    bool has_changes;
    size_t done;                /* the new list reaches this far into the block */
    const struct rule_row *old; /* the row of the present list that holds there */
    size_t count;
    struct rule_row rows[RULE_BLOCK_SIZE + 1];
};

/* Returns false if there is no memory. */
bool rule_batch_begin(struct rule_batch *batch, struct rule_table *table);

/* Addresses that have a rule already keep it. */
void rule_batch_add(struct rule_batch *batch, size_t start, size_t end, rule_id rule);
void rule_batch_end(struct rule_batch *batch);

#endif
