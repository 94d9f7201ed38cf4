#include "sampler/context.h"

#include <string.h>

_Thread_local _Atomic(struct prof_context *) current_context;

static uint32_t copy_counted_text(uint8_t *out, const uint8_t *text)
{
    uint32_t size = 1U + text[0];
    memcpy(out, text, size);
    return size;
}

/* The loads pair with the stores in context.c that publish each change. */
struct log_context context_snapshot(const struct prof_context *context, uint8_t *text)
{
    struct log_context snapshot = {.text = text};
    if (!context) {
        return snapshot;
    }
    snapshot.region_count = atomic_load_explicit(&context->region_count, memory_order_acquire);
    snapshot.size = context->region_ends[snapshot.region_count];
    memcpy(text, context->region_text, snapshot.size);

    uint32_t label_limit = atomic_load_explicit(&context->label_limit, memory_order_acquire);
    for (uint32_t i = 0; i < label_limit; i++) {
        const struct label *label = &context->labels[i];
        uint8_t shown = atomic_load_explicit(&label->shown, memory_order_acquire);
        if (shown) {
            snapshot.size += copy_counted_text(text + snapshot.size, label->key);
            snapshot.size += copy_counted_text(text + snapshot.size, label->values[shown - 1]);
        }
    }
    return snapshot;
}
