#include "waits/stack_snapshot.h"

#include "base/memory.h"
#include "process/modules.h"

#include <string.h>

enum { SMALLEST_CAPACITY = 256 };

void snapshot_clear(struct stack_snapshot *snapshot)
{
    memory_free(snapshot->bytes, snapshot->capacity);
    *snapshot = (struct stack_snapshot){0};
}

static bool reserve(struct stack_snapshot *snapshot, size_t size)
{
    if (snapshot->bytes && size <= snapshot->capacity) {
        return true;
    }
    size_t capacity = SMALLEST_CAPACITY;
    while (capacity < size) {
        capacity *= 2;
    }
    snapshot_clear(snapshot);
    snapshot->bytes = memory_alloc(capacity);
    snapshot->capacity = capacity;
    return snapshot->bytes != NULL;
}

/* Generated code may be forgotten at any time, so a snapshot has its own copy of each such
 * function.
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

void snapshot_set(struct stack_snapshot *snapshot, const struct log_stack *stack,
                  const struct log_context *context)
{
    size_t frames_size = stack->depth * sizeof *stack->frames;
    size_t ids_at = frames_size + context->size;
    size_t copies_at =
        (ids_at + log_span_ids_size(context) + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    size_t size = copies_at;
    for (uint32_t i = 0; i < stack->depth; i++) {
        size += size_of_copy(stack->frames[i].function);
    }
    if (!reserve(snapshot, size)) {
        return;
    }
    if (frames_size) {
        memcpy(snapshot->bytes, stack->frames, frames_size);
        copy_generated_functions(snapshot->bytes, stack->depth,
                                 (uint8_t *)snapshot->bytes + copies_at);
    }
    if (context->size) {
        memcpy((uint8_t *)snapshot->bytes + frames_size, context->text, context->size);
    }
    if (context->span_ids) {
        memcpy((uint8_t *)snapshot->bytes + ids_at, context->span_ids, log_span_ids_size(context));
    }
    snapshot->has_span_ids = context->span_ids != NULL;
    snapshot->depth = stack->depth;
    snapshot->context_size = context->size;
    snapshot->region_count = context->region_count;
    snapshot->is_whole = stack->depth && !stack->is_truncated;
}

void snapshot_describe(const struct stack_snapshot *snapshot, struct log_event *event)
{
    const struct log_frame *frames = snapshot->bytes;
    event->stack = (struct log_stack){frames, snapshot->depth, !snapshot->is_whole};
    if (frames) {
        const uint8_t *text = (const uint8_t *)(frames + snapshot->depth);
        event->context =
            (struct log_context){text, snapshot->context_size, snapshot->region_count,
                                 snapshot->has_span_ids ? text + snapshot->context_size : NULL};
    }
}

bool snapshot_is_in_hidden_module(const struct stack_snapshot *snapshot)
{
    const struct log_frame *frames = snapshot->bytes;
    for (uint32_t i = 0; i < snapshot->depth; i++) {
        if (frames[i].function->module && modules_is_hidden(frames[i].function->module)) {
            return true;
        }
    }
    return false;
}
