#include "sampler/context.h"

#include <string.h>

_Thread_local _Atomic(struct prof_context *) current_context;
struct span_settings span_settings;

static uint32_t copy_counted_text(uint8_t *out, const uint8_t *text)
{
    uint32_t size = 1U + text[0];
    memcpy(out, text, size);
    return size;
}

/* The loads pair with the stores in context.c that publish each change. */
struct log_context context_text(const struct prof_context *context, uint32_t region_count,
                                uint8_t *text)
{
    struct log_context snapshot = {.text = text, .region_count = region_count};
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

static uint32_t count_regions(const struct prof_context *context)
{
    return atomic_load_explicit(&context->region_count, memory_order_acquire);
}

struct log_context context_snapshot(const struct prof_context *context, uint8_t *text)
{
    if (!context) {
        return (struct log_context){.text = text};
    }
    struct log_context snapshot = context_text(context, count_regions(context), text);
    uint64_t session = span_session();
    for (uint32_t i = 0; session && i < snapshot.region_count; i++) {
        uint64_t id = context->spans[i].session == session ? context->spans[i].id : 0;
        __builtin_memcpy(text + snapshot.size + i * sizeof id, &id, sizeof id);
        snapshot.span_ids = text + snapshot.size;
    }
    return snapshot;
}

void context_mark_sampled(struct prof_context *context)
{
    for (uint32_t i = context && span_session() ? count_regions(context) : 0; i-- > 0;) {
        /* Relaxed: it is read by the same thread. */
        atomic_store_explicit(&context->spans[i].is_sampled, true, memory_order_relaxed);
    }
}
