/* Works out which sampled blocks were in use at a time.
 *
 * A block is known by its process and its number. Its records may come in any order and any number
 * of times, from segments and from recordings that overlap. It is in use from its allocation until
 * its free; or, if that is missing, until the first census that covers it and does not state it.
 * All zeros is an empty ledger. Calls return 0 or -ENOMEM. */
#ifndef PROF_READER_HEAP_LEDGER_H
#define PROF_READER_HEAP_LEDGER_H

#include "reader/intern.h"
#include "reader/list.h"
#include "reader/range_set.h"

#include <prof/reader.h>

struct heap_block {
    uint64_t number;
    uint64_t size;
    uint64_t bytes; /* 0 while only its free is known */
    int64_t born_ns;
    int64_t stated_ns; /* when it was last said to be in use */
    int64_t freed_ns;  /* or INT64_MAX */
    struct recording *recording;
    const struct prof_thread_info *thread;
    const struct prof_tags *tags; /* NULL if the filters do not take it */
    const struct prof_stack *stack;
};

struct heap_process {
    struct number_map blocks;
    struct range_set counted;   /* allocations that have been given */
    struct range_set forgotten; /* blocks that are free, and of no more interest */
    struct list censuses;
    int64_t last_ns; /* of its latest record */
};

struct heap_ledger {
    struct number_map processes; /* by key */
    struct list chosen;          /* by heap_ledger_choose, and yet to be given */
    int64_t peak_ns;
};

/* Which blocks are wanted. */
struct heap_question {
    int64_t from_ns;
    int64_t to_ns;
    bool is_for_peak;
    bool is_following; /* the input is endless and in order, so the past may be forgotten */
};

/* NULL if there is no memory. */
struct heap_process *heap_ledger_process(struct heap_ledger *ledger, uint64_t key);

int heap_process_state(struct heap_process *process, const struct heap_block *block);
int heap_process_free(struct heap_process *process, uint64_t number, int64_t time_ns,
                      const struct heap_question *question);
int heap_process_census(struct heap_process *process, uint64_t number_limit, int64_t time_ns);

/* Fills `chosen`, latest first. They last until the ledger is next changed. */
int heap_ledger_choose(struct heap_ledger *ledger, const struct heap_question *question);

void heap_ledger_clear(struct heap_ledger *ledger);

#endif
