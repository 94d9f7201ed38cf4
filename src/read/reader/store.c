#include "reader/store.h"

#include "format/format.h"

#include <stdlib.h>
#include <string.h>

static const char *const marker_names[MARKER_COUNT] = {
    [MARKER_TRUNCATED] = "[truncated]", [MARKER_LOST] = "[lost]",
    [MARKER_UNSAMPLED] = "[unsampled]", [MARKER_KERNEL] = "[kernel]",
    [MARKER_NATIVE] = "[native]",       [MARKER_OVERHEAD] = "[libprof]",
    [MARKER_UNKNOWN] = "[unknown]",
};

struct store *store_new(void)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        return NULL;
    }
    atomic_init(&store->references, 1);
    store->empty_text = store_text(store, "");
    if (!store->empty_text) {
        store_release(store);
        return NULL;
    }
    return store;
}

struct store *store_retain(struct store *store)
{
    atomic_fetch_add(&store->references, 1);
    return store;
}

void store_release(struct store *store)
{
    if (!store || atomic_fetch_sub(&store->references, 1) > 1) {
        return;
    }
    intern_clear(&store->texts);
    intern_clear(&store->modules);
    intern_clear(&store->functions);
    list_clear(&store->functions_by_id);
    intern_clear(&store->frames);
    intern_clear(&store->threads);
    intern_clear(&store->tags);
    number_map_clear(&store->stacks);
    arena_clear(&store->arena);
    free(store);
}

const char *store_bytes(struct store *store, const char *text, size_t size)
{
    bool is_new;
    const char *copy = intern(&store->texts, &store->arena, text, strnlen(text, size), 0, &is_new);
    store->text_bytes += is_new ? size : 0;
    return copy;
}

const char *store_text(struct store *store, const char *text)
{
    return store_bytes(store, text, strlen(text));
}

/* The key's object. A new one is a copy of the model but for its id, with which each starts. */
static void *keep(struct store *store, struct intern_table *table, const void *key, size_t key_size,
                  const void *model, size_t size)
{
    bool is_new;
    uint32_t *object = intern(table, &store->arena, key, key_size, size, &is_new);
    if (is_new) {
        memcpy(object, model, size);
        *object = intern_newest_id(table);
    }
    return object;
}

const struct prof_module *store_module(struct store *store, const struct prof_module *model)
{
    uint64_t key[] = {(uintptr_t)model->path, (uintptr_t)model->build_id, model->start_address,
                      model->end_address};
    struct prof_module named = *model;
    named.name = basename(model->path);
    return keep(store, &store->modules, key, sizeof key, &named, sizeof named);
}

const struct prof_function *store_function(struct store *store, const struct prof_function *model,
                                           uint64_t namesake)
{
    uint64_t key[] = {(uintptr_t)model->name, (uintptr_t)model->module, (uintptr_t)model->file,
                      (uint64_t)model->kind << 32 | model->line, namesake};
    struct prof_function *kept =
        keep(store, &store->functions, key, sizeof key, model, sizeof *model);
    if (!kept ||
        (kept->id == store->functions_by_id.count && !list_push(&store->functions_by_id, kept))) {
        return NULL;
    }
    /* What holds for one part holds for the function. */
    kept->other_names = kept->other_names[0] ? kept->other_names : model->other_names;
    kept->unwind_gap = kept->unwind_gap ? kept->unwind_gap : model->unwind_gap;
    return kept;
}

const struct prof_frame *store_frame(struct store *store, const struct prof_frame *model)
{
    uint64_t flags = (uint64_t)model->is_inlined << 1 | model->is_return_address;
    uint64_t key[] = {(uintptr_t)model->function, model->address, model->offset,
                      (uintptr_t)model->file, flags << 32 | model->line};
    return keep(store, &store->frames, key, sizeof key, model, sizeof *model);
}

static struct prof_stack *new_stack(struct store *store, const struct prof_stack *caller,
                                    const struct prof_frame *frame)
{
    struct stored_stack *stored = arena_alloc(&store->arena, sizeof *stored);
    if (!stored) {
        return NULL;
    }
    stored->stack = (struct prof_stack){
        .id = store->stack_count++,
        .depth = caller ? caller->depth + 1 : 1,
        .frame = frame,
        .caller = caller,
        .is_truncated = caller && caller->is_truncated,
    };
    return &stored->stack;
}

const struct prof_stack *store_stack(struct store *store, const struct prof_stack *caller,
                                     const struct prof_frame *frame)
{
    struct stored_stack *parent = stored_stack_of(caller);
    if (parent && !parent->first_callee) {
        parent->first_callee = new_stack(store, caller, frame);
        return parent->first_callee;
    }
    if (parent && parent->first_callee->frame == frame) {
        return parent->first_callee;
    }
    uint64_t key = (caller ? (uint64_t)caller->id + 1 : 0) << 32 | frame->id;
    const struct prof_stack *stack = pointer_map_get(&store->stacks, key);
    if (stack) {
        return stack;
    }
    stack = new_stack(store, caller, frame);
    return stack && pointer_map_put(&store->stacks, key, stack) ? stack : NULL;
}

const struct prof_stack *store_marker(struct store *store, enum marker marker)
{
    if (store->markers[marker]) {
        return store->markers[marker];
    }
    const char *name = marker_names[marker];
    struct prof_function model = {.kind = PROF_CODE_MARKER,
                                  .name = name,
                                  .symbol = name,
                                  .file = store->empty_text,
                                  .other_names = store->empty_text};
    struct prof_frame place = {
        .function = store_function(store, &model, 0), .file = store->empty_text, .symbol = name};
    const struct prof_frame *frame = place.function ? store_frame(store, &place) : NULL;
    struct prof_stack *stack = frame ? new_stack(store, NULL, frame) : NULL;
    if (stack) {
        stack->is_truncated = marker == MARKER_TRUNCATED || marker == MARKER_UNKNOWN;
    }
    store->markers[marker] = stack;
    return stack;
}

const struct prof_thread_info *store_thread(struct store *store,
                                            const struct prof_thread_info *model)
{
    uint64_t key[] = {model->process_key, model->serial, (uintptr_t)model->name,
                      (uint64_t)model->pid << 32 | model->tid};
    return keep(store, &store->threads, key, sizeof key, model, sizeof *model);
}

static bool fill_tags(struct store *store, struct prof_tags *tags, const char *const *texts)
{
    const char **regions = arena_alloc(&store->arena, tags->region_count * sizeof *regions);
    struct prof_tag *labels = arena_alloc(&store->arena, tags->label_count * sizeof *labels);
    if (!regions || !labels) {
        return false;
    }
    for (uint32_t i = 0; i < tags->region_count; i++) {
        regions[i] = *texts++;
    }
    for (uint32_t i = 0; i < tags->label_count; i++, texts += 2) {
        labels[i] = (struct prof_tag){texts[0], texts[1]};
    }
    tags->regions = regions;
    tags->labels = labels;
    return true;
}

const struct prof_tags *store_tags(struct store *store, const struct prof_tags *tags)
{
    struct {
        size_t region_count;
        const char *texts[FORMAT_MAX_REGIONS + 2 * FORMAT_MAX_LABELS];
    } key = {.region_count = tags->region_count};
    size_t count = 0;
    for (uint32_t i = 0; i < tags->region_count; i++) {
        key.texts[count++] = tags->regions[i];
    }
    for (uint32_t i = 0; i < tags->label_count; i++) {
        key.texts[count++] = tags->labels[i].key;
        key.texts[count++] = tags->labels[i].value;
    }
    for (size_t i = 0; i < count; i++) {
        key.texts[i] = store_text(store, key.texts[i]);
        if (!key.texts[i]) {
            return NULL;
        }
    }
    size_t key_size = sizeof key.region_count + count * sizeof key.texts[0];
    bool is_new;
    struct prof_tags *kept =
        intern(&store->tags, &store->arena, &key, key_size, sizeof *kept, &is_new);
    if (is_new) {
        kept->id = intern_newest_id(&store->tags);
        kept->region_count = tags->region_count;
        kept->label_count = tags->label_count;
    }
    return kept && (kept->regions || fill_tags(store, kept, key.texts)) ? kept : NULL;
}
