/* A stack and a context, kept for waits that are reported later. All zeros is an unknown place. */
#ifndef PROF_RECORDER_PLACE_H
#define PROF_RECORDER_PLACE_H

#include "format/log_event.h"

struct place {
    void *bytes; /* the frames, the context's text, and then copies of generated functions */
    size_t capacity;
    uint32_t depth;
    uint32_t context_size;
    uint32_t region_count;
    bool is_whole;
};

/* Without memory, the place becomes unknown. */
void place_set(struct place *place, const struct log_stack *stack,
               const struct log_context *context);
void place_clear(struct place *place);

/* Lends the event the stack and the context. */
void place_describe(const struct place *place, struct log_event *event);

/* Whether a frame is in a module that is about to be freed. */
bool place_is_in_hidden_module(const struct place *place);

#endif
