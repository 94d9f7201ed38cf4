/* Where live blocks came from. A block outlasts its thread, its labels and perhaps its code, and
 * must be stated again in every epoch, so these are copies. Equal ones are shared and counted. For
 * the collector alone. */
#ifndef PROF_COLLECTOR_HEAP_ORIGINS_H
#define PROF_COLLECTOR_HEAP_ORIGINS_H

#include "base/number_map.h"
#include "format/log_event.h"

struct shared_copy {
    uint64_t key;
    uint32_t users;
    uint32_t size;
};

struct origin {
    struct shared_copy copy;
    uint64_t interval;
    struct log_thread thread;
    struct log_context context;
    struct log_stack stack;
};

/* `copies` holds all that are kept. Returns NULL if there is no memory. */
struct origin *origin_keep(struct number_map *copies, const struct origin *model);
void origin_release(struct number_map *copies, struct origin *origin);

#endif
