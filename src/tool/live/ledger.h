/* What `prof top` remembers: sums since it began, and the events of the last minute. */
#ifndef PROF_LIVE_LEDGER_H
#define PROF_LIVE_LEDGER_H

#include "base/table.h"

#include <prof/reader.h>

enum { LEDGER_SECONDS = 60 };

struct times {
    uint64_t cpu_ns;
    uint64_t wait_ns;
};

/* The time that one thread spent in one stack with one set of tags. */
struct cell {
    const struct prof_stack *stack;
    const struct prof_thread_info *thread;
    const struct prof_tags *tags;
    /* Not part of the key. */
    struct times total;
    struct times recent; /* only in copies */
};

/* All zeros is empty. */
struct ledger {
    struct table cells;
    struct table texts; /* of regions and labels */
    struct table lists; /* of pointers to those */
    struct table tags;
    struct span *spans;
    size_t span_count;
    size_t span_capacity;
    size_t spans_after_trim;
    int64_t first_ns; /* 0 until there is an event */
    int64_t last_ns;
};

/* Tags that last until the ledger is cleared. The reader's own could never be freed, and labels
 * such as request ids have no end. */
const struct prof_tags *ledger_keep_tags(struct ledger *ledger, const struct prof_tags *tags);

void ledger_add(struct ledger *ledger, const struct prof_event *event,
                const struct prof_tags *kept);

/* Whether it has grown so large that it should be cleared. */
bool ledger_is_full(const struct ledger *ledger);

/* Copies the `ledger->cells.count` cells, with the time after `since_ns` as the recent one. */
void ledger_copy(const struct ledger *ledger, int64_t since_ns, struct cell *cells);

void ledger_clear(struct ledger *ledger);

#endif
