#include "collector/heap_origins.h"

#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

/* As in the encoder, a copy is known by a 64-bit hash alone. Each kind has its own seed. */
enum copy_kind { COPY_MODULE = 1, COPY_FUNCTION, COPY_STACK, COPY_ORIGIN };

struct module_copy {
    struct shared_copy copy;
    struct log_module module;
    char text[];
};

struct function_copy {
    struct shared_copy copy;
    struct log_function function;
    char text[];
};

struct stack_copy {
    struct shared_copy copy;
    struct log_frame frames[];
};

/* In each kind of copy, the part that others point to comes right after the head. */
static struct shared_copy *head_of(const void *part)
{
    return (struct shared_copy *)(uintptr_t)part - 1;
}

static void *share(struct number_map *copies, uint64_t key)
{
    struct shared_copy *copy = (void *)(uintptr_t)number_map_get(copies, key);
    if (copy) {
        copy->users++;
    }
    return copy;
}

static void *create(struct number_map *copies, uint64_t key, size_t size)
{
    struct shared_copy *copy = memory_alloc(size);
    if (!copy || !number_map_put(copies, key, (uintptr_t)copy)) {
        memory_free(copy, size);
        return NULL;
    }
    *copy = (struct shared_copy){key, 1, (uint32_t)size};
    return copy;
}

static void release(struct number_map *copies, struct shared_copy *copy)
{
    if (--copy->users == 0) {
        number_map_remove(copies, copy->key);
        memory_free(copy, copy->size);
    }
}

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_text(char *room, const char *text)
{
    return text ? memcpy(room, text, text_size(text)) : NULL;
}

static const struct log_module *keep_module(struct number_map *copies,
                                            const struct log_module *module)
{
    uint64_t key = (uint64_t)COPY_MODULE << 32 | module->key;
    struct module_copy *kept = share(copies, key);
    if (!kept && (kept = create(copies, key, sizeof *kept + text_size(module->path)))) {
        kept->module = *module;
        kept->module.path = copy_text(kept->text, module->path);
    }
    return kept ? &kept->module : NULL;
}

static const struct log_function *keep_function(struct number_map *copies,
                                                const struct log_function *function)
{
    uint64_t key = (uint64_t)COPY_FUNCTION << 32 | function->key;
    struct function_copy *kept = share(copies, key);
    if (kept) {
        return &kept->function;
    }
    size_t name_size = text_size(function->name);
    size_t texts_size = name_size + text_size(function->file);
    kept = create(copies, key, sizeof *kept + texts_size + text_size(function->other_names));
    if (!kept) {
        return NULL;
    }
    kept->function = *function;
    kept->function.name = copy_text(kept->text, function->name);
    kept->function.file = copy_text(kept->text + name_size, function->file);
    kept->function.other_names = copy_text(kept->text + texts_size, function->other_names);
    if (function->module && !(kept->function.module = keep_module(copies, function->module))) {
        release(copies, &kept->copy);
        return NULL;
    }
    return &kept->function;
}

static void release_frames(struct number_map *copies, const struct log_frame *frames,
                           uint32_t depth)
{
    for (uint32_t i = 0; head_of(frames)->users == 1 && i < depth; i++) {
        const struct log_function *function = frames[i].function;
        if (head_of(function)->users == 1 && function->module) {
            release(copies, head_of(function->module));
        }
        release(copies, head_of(function));
    }
    release(copies, head_of(frames));
}

static uint64_t key_of_stack(const struct log_stack *stack)
{
    uint64_t key = hash_number(2 * COPY_STACK + stack->is_truncated);
    for (const struct log_frame *frame = stack->frames; frame < stack->frames + stack->depth;
         frame++) {
        uint32_t position = frame->position << 1 | frame->is_return_address;
        key = hash_number(key ^ ((uint64_t)frame->function->key << 32 | position));
    }
    return key;
}

static const struct log_frame *keep_frames(struct number_map *copies, uint64_t key,
                                           const struct log_stack *stack)
{
    struct stack_copy *kept = share(copies, key);
    if (kept) {
        return kept->frames;
    }
    kept = create(copies, key, sizeof *kept + stack->depth * sizeof *kept->frames);
    for (uint32_t i = 0; kept && i < stack->depth; i++) {
        kept->frames[i] = stack->frames[i];
        if (!(kept->frames[i].function = keep_function(copies, stack->frames[i].function))) {
            release_frames(copies, kept->frames, i);
            return NULL;
        }
    }
    return kept ? kept->frames : NULL;
}

struct origin *origin_keep(struct number_map *copies, const struct origin *model)
{
    const struct log_context *context = &model->context;
    uint64_t stack_key = key_of_stack(&model->stack);
    uint64_t numbers[] = {stack_key, model->interval, model->thread.serial, context->region_count};
    uint64_t key = hash_bytes(COPY_ORIGIN, numbers, sizeof numbers);
    key = hash_bytes(key, model->thread.name, strnlen(model->thread.name, LOG_THREAD_NAME_SIZE));
    key = hash_bytes(key, context->text, context->size);
    struct origin *kept = share(copies, key);
    if (kept || !(kept = create(copies, key, sizeof *kept + context->size))) {
        return kept;
    }
    *kept = (struct origin){kept->copy, model->interval, model->thread, *context, model->stack};
    kept->context.text = memcpy(kept + 1, context->text, context->size);
    kept->context.span_ids = NULL; /* they are in the ring, and a block has no use for them */
    if (!(kept->stack.frames = keep_frames(copies, stack_key, &model->stack))) {
        release(copies, &kept->copy);
        return NULL;
    }
    return kept;
}

void origin_release(struct number_map *copies, struct origin *origin)
{
    if (origin->copy.users == 1) {
        release_frames(copies, origin->stack.frames, origin->stack.depth);
    }
    release(copies, &origin->copy);
}
