#include "recorder/place.h"

#include "base/memory.h"
#include "process/modules.h"

#include <string.h>

enum { SMALLEST_CAPACITY = 256 };

void place_clear(struct place *place)
{
    memory_free(place->bytes, place->capacity);
    *place = (struct place){0};
}

static bool reserve(struct place *place, size_t size)
{
    if (place->bytes && size <= place->capacity) {
        return true;
    }
    size_t capacity = SMALLEST_CAPACITY;
    while (capacity < size) {
        capacity *= 2;
    }
    place_clear(place);
    place->bytes = memory_alloc(capacity);
    place->capacity = capacity;
    return place->bytes != NULL;
}

void place_set(struct place *place, const struct log_stack *stack,
               const struct log_context *context)
{
    size_t frames_size = stack->depth * sizeof *stack->frames;
    if (!reserve(place, frames_size + context->size)) {
        return;
    }
    if (frames_size) {
        memcpy(place->bytes, stack->frames, frames_size);
    }
    if (context->size) {
        memcpy((uint8_t *)place->bytes + frames_size, context->text, context->size);
    }
    place->depth = stack->depth;
    place->context_size = context->size;
    place->region_count = context->region_count;
    place->is_whole = stack->depth && !stack->is_truncated;
}

void place_describe(const struct place *place, struct log_event *event)
{
    const struct log_frame *frames = place->bytes;
    event->stack = (struct log_stack){frames, place->depth, !place->is_whole};
    if (frames) {
        const void *text = frames + place->depth;
        event->context = (struct log_context){text, place->context_size, place->region_count};
    }
}

bool place_is_in_hidden_module(const struct place *place)
{
    const struct log_frame *frames = place->bytes;
    for (uint32_t i = 0; i < place->depth; i++) {
        if (frames[i].function->module && modules_is_hidden(frames[i].function->module)) {
            return true;
        }
    }
    return false;
}
