/* A stack and a context, kept for waits that are reported later. All zeros is an unknown stack. */
#ifndef PROF_WAITS_STACK_SNAPSHOT_H
#define PROF_WAITS_STACK_SNAPSHOT_H

#include "format/log_event.h"

struct stack_snapshot {
    void *bytes; /* the frames, the context, and then copies of generated functions */
    size_t capacity;
    uint32_t depth;
    uint32_t context_size;
    uint32_t region_count;
    bool has_span_ids;
    bool is_whole;
};

/* Without memory, the stack becomes unknown. */
void snapshot_set(struct stack_snapshot *snapshot, const struct log_stack *stack,
                  const struct log_context *context);
void snapshot_clear(struct stack_snapshot *snapshot);

/* Lends the event the stack and the context. */
void snapshot_describe(const struct stack_snapshot *snapshot, struct log_event *event);

/* Whether a frame is in a module that is about to be freed. */
bool snapshot_is_in_hidden_module(const struct stack_snapshot *snapshot);

#endif
