#include "writer/definitions.h"

#include "base/hash.h"

#include <string.h>

enum {
    STRING_PIECE_SIZE = 3000,
    /* Past this many string bytes a new epoch is due, well before the format's limit. */
    STRING_BYTES_PER_EPOCH = FORMAT_MAX_STRING_BYTES / 4,
    /* One stack of huge names could still pass that limit, so from here on they are cut. */
    STRING_BYTES_BEFORE_CUTTING = FORMAT_MAX_STRING_BYTES / 2,
    CUT_STRING_SIZE = 255,
};

_Static_assert(2 * FORMAT_MAX_IDS <= 1 << 7 * ID_MAX_SIZE, "an id fits, even past the limit");
_Static_assert(FORMAT_MAX_REGIONS + 2 * FORMAT_MAX_LABELS <= LONGEST_LIST, "a context fits");

static uint32_t find_id(const struct definitions *definitions, enum table_kind table, uint64_t key)
{
    return (uint32_t)number_map_get(&definitions->ids[table], key);
}

static uint32_t define(struct definitions *definitions, enum table_kind table, uint64_t key,
                       const struct record *record)
{
    uint32_t id = chunk_define(definitions->writer, table, record, 1);
    number_map_put(&definitions->ids[table], key, id);
    return id;
}

/* Text is known by its hash alone, which is seeded anew for each recording. */
static uint64_t key_of_bytes(const struct definitions *definitions, uint64_t salt, const void *data,
                             size_t size)
{
    return hash_bytes(definitions->writer->header.recording_id ^ hash_number(salt), data, size);
}

static uint32_t define_bytes(struct definitions *definitions, const void *text, size_t size)
{
    if (definitions->string_bytes > STRING_BYTES_BEFORE_CUTTING && size > CUT_STRING_SIZE) {
        size = CUT_STRING_SIZE;
    }
    uint64_t key = key_of_bytes(definitions, 0, text, size);
    uint32_t id = find_id(definitions, TABLE_STRINGS, key);
    if (id) {
        return id;
    }
    size_t done = 0;
    do {
        size_t piece = size - done < STRING_PIECE_SIZE ? size - done : STRING_PIECE_SIZE;
        struct record record;
        record_begin_in(&record, definitions->text_fields);
        record_add(&record, id);
        record_add_raw(&record, (const uint8_t *)text + done, piece);
        id = chunk_define(definitions->writer, TABLE_STRINGS, &record, 1);
        done += piece;
        definitions->string_bytes += done;
    } while (done < size);
    number_map_put(&definitions->ids[TABLE_STRINGS], key, id);
    return id;
}

static uint32_t define_string(struct definitions *definitions, const char *text)
{
    return text ? define_bytes(definitions, text, strnlen(text, FORMAT_MAX_STRING)) : 0;
}

static uint32_t define_module(struct definitions *definitions, const struct log_module *module)
{
    if (!module) {
        return 0;
    }
    uint32_t id = find_id(definitions, TABLE_MODULES, module->key);
    if (id) {
        return id;
    }
    struct record record;
    record_begin(&record);
    record_add(&record, define_string(definitions, module->path));
    record_add(&record, module->bias);
    record_add(&record, module->start);
    record_add(&record, module->end);
    record_add_bytes(&record, module->build_id, module->build_id_size);
    record_add(&record, module->flags);
    return define(definitions, TABLE_MODULES, module->key, &record);
}

static uint32_t define_function(struct definitions *definitions,
                                const struct log_function *function)
{
    uint32_t id = find_id(definitions, TABLE_FUNCTIONS, function->key);
    if (id) {
        return id;
    }
    struct record record;
    record_begin(&record);
    record_add(&record, define_string(definitions, function->name));
    record_add(&record, define_module(definitions, function->module));
    record_add(&record, function->start);
    record_add(&record, function->kind);
    record_add(&record, define_string(definitions, function->file));
    record_add(&record, function->line);
    record_add(&record, function->unwind_gap);
    record_add(&record, define_string(definitions, function->other_names));
    return define(definitions, TABLE_FUNCTIONS, function->key, &record);
}

static uint32_t packed_position(const struct log_frame *frame)
{
    return frame->position << 1 | frame->is_return_address;
}

static uint64_t location_key(const struct log_frame *frame)
{
    return (uint64_t)frame->function->key << 32 | packed_position(frame);
}

static uint32_t define_location(struct definitions *definitions, const struct log_frame *frame)
{
    uint32_t id = find_id(definitions, TABLE_LOCATIONS, location_key(frame));
    if (id) {
        return id;
    }
    struct record record;
    record_begin(&record);
    record_add(&record, define_function(definitions, frame->function));
    record_add(&record, packed_position(frame));
    return define(definitions, TABLE_LOCATIONS, location_key(frame), &record);
}

/* How many frames from the root this stack shares with the previous one. */
static uint32_t shared_depth(const struct definitions *definitions, const struct log_stack *stack,
                             uint32_t root)
{
    if (root != definitions->previous_root) {
        return 0;
    }
    uint32_t depth = 0;
    while (depth < stack->depth && depth < definitions->previous_depth &&
           definitions->previous_locations[depth] ==
               location_key(&stack->frames[stack->depth - 1 - depth])) {
        depth++;
    }
    return depth;
}

/* New stacks, each extending the one before, that go into the log as one record. */
struct stack_run {
    uint32_t count;
    struct record record;
};

static void finish_run(struct definitions *definitions, struct stack_run *run)
{
    if (run->count) {
        chunk_define(definitions->writer, TABLE_STACKS, &run->record, run->count);
        run->count = 0;
    }
}

/* A stack is known by a hash of its frames, and not by its parent's id, so that the look-ups for
 * a sample, which mostly miss the CPU's cache, need not wait for each other. */
static uint64_t stack_key(uint64_t parent_key, const struct log_frame *frame)
{
    return hash_number(parent_key) + location_key(frame);
}

static void prefetch_stacks(const struct definitions *definitions, uint64_t key,
                            const struct log_frame *frames, uint32_t count)
{
    while (count-- > 0) {
        key = stack_key(key, &frames[count]);
        number_map_prefetch(&definitions->ids[TABLE_STACKS], key);
        number_map_prefetch(&definitions->ids[TABLE_LOCATIONS], location_key(&frames[count]));
    }
}

static uint32_t extend_stack(struct definitions *definitions, struct stack_run *run,
                             uint32_t parent, uint64_t key, uint32_t location)
{
    if (run->count == 0) {
        uint32_t known = find_id(definitions, TABLE_STACKS, key);
        if (known) {
            return known;
        }
        record_begin_in(&run->record, definitions->list_fields);
        record_add(&run->record, parent);
    }
    record_add(&run->record, location);
    uint32_t id = definitions->writer->next_ids[TABLE_STACKS] + run->count++;
    number_map_put(&definitions->ids[TABLE_STACKS], key, id);
    if (run->count == LONGEST_LIST) {
        finish_run(definitions, run);
    }
    return id;
}

uint32_t define_stack(struct definitions *definitions, const struct log_stack *stack)
{
    uint32_t root = stack->is_truncated ? STACK_TRUNCATED : STACK_ROOT;
    uint32_t depth = shared_depth(definitions, stack, root);
    uint32_t id = depth ? definitions->previous_stacks[depth - 1] : root;
    uint64_t key = definitions->writer->header.recording_id ^ hash_number(root + 1U);
    for (uint32_t i = 1; i <= depth; i++) {
        key = stack_key(key, &stack->frames[stack->depth - i]);
    }
    prefetch_stacks(definitions, key, stack->frames, stack->depth - depth);
    struct stack_run run;
    run.count = 0;
    for (; depth < stack->depth; depth++) {
        const struct log_frame *frame = &stack->frames[stack->depth - 1 - depth];
        key = stack_key(key, frame);
        id = extend_stack(definitions, &run, id, key, define_location(definitions, frame));
        if (depth < REMEMBERED_DEPTH) {
            definitions->previous_locations[depth] = location_key(frame);
            definitions->previous_stacks[depth] = id;
        }
    }
    finish_run(definitions, &run);
    definitions->previous_root = root;
    definitions->previous_depth = depth < REMEMBERED_DEPTH ? depth : REMEMBERED_DEPTH;
    return id;
}

uint32_t define_context(struct definitions *definitions, const struct log_context *context)
{
    if (context->size == 0) {
        return 0;
    }
    uint64_t key = key_of_bytes(definitions, context->region_count, context->text, context->size);
    uint32_t id = find_id(definitions, TABLE_CONTEXTS, key);
    if (id) {
        return id;
    }
    struct record record;
    record_begin_in(&record, definitions->list_fields);
    record_add(&record, context->region_count);
    for (size_t at = 0; at < context->size; at += 1U + context->text[at]) {
        record_add(&record, define_bytes(definitions, context->text + at + 1, context->text[at]));
    }
    return define(definitions, TABLE_CONTEXTS, key, &record);
}

uint32_t define_thread(struct definitions *definitions, const struct log_thread *thread)
{
    if (!thread) {
        return 0;
    }
    size_t name_size = strnlen(thread->name, sizeof thread->name);
    uint64_t key = key_of_bytes(definitions, thread->serial, thread->name, name_size);
    uint32_t id = find_id(definitions, TABLE_THREADS, key);
    if (id) {
        return id;
    }
    struct record record;
    record_begin(&record);
    record_add(&record, thread->serial);
    record_add(&record, thread->tid);
    record_add(&record, name_size ? define_bytes(definitions, thread->name, name_size) : 0);
    return define(definitions, TABLE_THREADS, key, &record);
}

bool definitions_are_full(const struct definitions *definitions, uint32_t limit)
{
    for (int table = 0; table < TABLE_COUNT; table++) {
        if (definitions->writer->next_ids[table] >= limit) {
            return true;
        }
    }
    return definitions->string_bytes >= STRING_BYTES_PER_EPOCH;
}

void definitions_clear(struct definitions *definitions)
{
    for (int table = 0; table < TABLE_COUNT; table++) {
        number_map_clear(&definitions->ids[table]);
    }
    definitions->string_bytes = 0;
    definitions->previous_depth = 0;
}
