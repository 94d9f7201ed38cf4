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

/* Generated code may be forgotten at any time, so a place has its own copy of each such function.
 */
static size_t size_of_copy(const struct log_function *function)
{
    if (function->kind != FUNCTION_JIT) {
        return 0;
    }
    size_t text_size =
        strlen(function->name) + 1 + (function->file ? strlen(function->file) + 1 : 0);
    return (1 + (text_size + sizeof *function - 1) / sizeof *function) * sizeof *function;
}

static void copy_generated_functions(struct log_frame *frames, uint32_t depth, uint8_t *room)
{
    for (uint32_t i = 0; i < depth; i++) {
        const struct log_function *function = frames[i].function;
        size_t size = size_of_copy(function);
        if (size) {
            struct log_function *copy = memcpy(room, function, sizeof *copy);
            copy->name = strcpy((char *)(copy + 1), function->name);
            if (function->file) {
                copy->file = strcpy((char *)(copy + 1) + strlen(copy->name) + 1, function->file);
            }
            frames[i].function = copy;
            room += size;
        }
    }
}

void place_set(struct place *place, const struct log_stack *stack,
               const struct log_context *context)
{
    size_t frames_size = stack->depth * sizeof *stack->frames;
    size_t copies_at = (frames_size + context->size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    size_t size = copies_at;
    for (uint32_t i = 0; i < stack->depth; i++) {
        size += size_of_copy(stack->frames[i].function);
    }
    if (!reserve(place, size)) {
        return;
    }
    if (frames_size) {
        memcpy(place->bytes, stack->frames, frames_size);
        copy_generated_functions(place->bytes, stack->depth, (uint8_t *)place->bytes + copies_at);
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
