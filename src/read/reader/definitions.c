#include "reader/decoder.h"
#include "reader/interpreter.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Strings extend one another, so a small log could otherwise claim any amount of memory. */
    TEXT_ALLOWANCE_MIB = 64,
    TEXT_PER_LOG_BYTE = 16,
    INLINED_FRAMES_ALLOWANCE = 16,
};

struct string_entry {
    const char *stored; /* the store's copy, once one is needed */
    size_t size;
    char text[];
};

/* Stands in the table for a stack that has no frames, or none that are shown. */
static const struct prof_stack empty_stack;

/* One definition being read. */
struct definition {
    struct decoder *decoder;
    struct epoch *epoch;
    struct fields *fields;
    bool lacks_part; /* it uses an id that was lost, so it is lost too */
    bool lacks_memory;
};

static int refuse_size(const struct decoder *decoder, const char *what, unsigned limit)
{
    const struct chunk *chunk = &decoder->cursor.chunk;
    return fail_because(EFBIG, "%s: the chunk at offset %" PRIu64 " passes the limit of %u %s",
                        chunk->input_name, chunk->offset, limit, what);
}

static const void *take_entry(struct definition *definition, enum table_kind table, uint64_t id)
{
    const void *entry = epoch_find(definition->epoch, table, id);
    definition->lacks_part |= !entry;
    return entry;
}

static struct string_entry *take_string(struct definition *definition)
{
    uint64_t id = field_number(definition->fields);
    struct string_entry *entry = id ? epoch_find(definition->epoch, TABLE_STRINGS, id) : NULL;
    definition->lacks_part |= id && !entry;
    return entry;
}

/* Text that lasts as long as the epoch. */
static const char *take_text(struct definition *definition)
{
    const struct string_entry *entry = take_string(definition);
    return entry ? entry->text : "";
}

static const char *take_stored_text(struct definition *definition)
{
    struct store *store = definition->decoder->store;
    struct string_entry *entry = take_string(definition);
    if (entry && !entry->stored) {
        entry->stored = store_bytes(store, entry->text, entry->size);
        definition->lacks_memory |= !entry->stored;
    }
    return entry && entry->stored ? entry->stored : store->empty_text;
}

static bool is_usable(const struct definition *definition)
{
    return !definition->lacks_part && !definition->lacks_memory && !definition->fields->is_bad;
}

/* Gives the table's next id to `entry`, which is NULL if it could not be made. */
static int add_entry(struct definition *definition, enum table_kind table, const void *entry)
{
    if (definition->fields->is_bad) {
        return DECODED_MALFORMED;
    }
    struct epoch *epoch = definition->epoch;
    uint64_t id = epoch->next_ids[table]++;
    if (id - (table == TABLE_STACKS) > FORMAT_MAX_IDS) {
        return refuse_size(definition->decoder, "ids in one table", FORMAT_MAX_IDS);
    }
    bool is_added = (entry || definition->lacks_part) &&
                    id_table_put(&epoch->tables[table], id, definition->lacks_part ? NULL : entry);
    return is_added ? DECODED_NOTHING : fail_no_memory();
}

static int define_string(struct definition *definition)
{
    struct decoder *decoder = definition->decoder;
    const struct string_entry *prefix = take_string(definition);
    size_t prefix_size = prefix ? prefix->size : 0;
    size_t size = prefix_size + fields_left(definition->fields);
    if (size > FORMAT_MAX_STRING) {
        return refuse_size(decoder, "bytes in one string", FORMAT_MAX_STRING);
    }
    definition->epoch->text_bytes += size;
    decoder->epoch_text_bytes += size;
    if (definition->epoch->text_bytes > FORMAT_MAX_STRING_BYTES) {
        return refuse_size(decoder, "bytes of strings in one epoch", FORMAT_MAX_STRING_BYTES);
    }
    struct string_entry *entry = arena_alloc(&definition->epoch->arena, sizeof *entry + size + 1);
    if (entry) {
        entry->size = size;
        memcpy(entry->text, prefix ? prefix->text : "", prefix_size);
        memcpy(entry->text + prefix_size, definition->fields->at, size - prefix_size);
    }
    return add_entry(definition, TABLE_STRINGS, entry);
}

static int define_module(struct definition *definition)
{
    struct store *store = definition->decoder->store;
    struct prof_module model = {.path = take_stored_text(definition)};
    model.load_bias = field_number(definition->fields);
    model.start_address = field_number(definition->fields);
    model.end_address = field_number(definition->fields);
    struct fields build_id = field_bytes(definition->fields);
    if (fields_left(&build_id) > FORMAT_MAX_BUILD_ID) {
        return refuse_size(definition->decoder, "bytes in a build id", FORMAT_MAX_BUILD_ID);
    }
    char hexadecimal[2 * FORMAT_MAX_BUILD_ID + 1] = "";
    for (size_t i = 0; i < fields_left(&build_id); i++) {
        snprintf(hexadecimal + 2 * i, sizeof "ff", "%02x", build_id.at[i]);
    }
    model.build_id = store_text(store, hexadecimal);
    model.lacked_file = field_number(definition->fields) & MODULE_LACKED_FILE;
    bool can_store = is_usable(definition) && model.build_id;
    return add_entry(definition, TABLE_MODULES, can_store ? store_module(store, &model) : NULL);
}

static int define_function(struct definition *definition)
{
    struct fields *fields = definition->fields;
    struct logged_function model = {.symbol = take_stored_text(definition)};
    uint64_t module_id = field_number(fields);
    model.module = module_id ? take_entry(definition, TABLE_MODULES, module_id) : NULL;
    model.start = field_number(fields);
    uint64_t kind = field_number(fields);
    model.kind = kind <= FUNCTION_SCRIPT ? (uint32_t)kind : FUNCTION_NATIVE;
    model.file = take_stored_text(definition);
    model.line = field_u32(fields);
    uint64_t gap = field_number(fields);
    model.unwind_gap = gap < UNWIND_GAP_COUNT ? gap : UNWIND_GAP_NONE;
    model.other_symbols = take_stored_text(definition);
    struct code_namer *namer = &definition->decoder->namer;
    return add_entry(definition, TABLE_FUNCTIONS,
                     is_usable(definition) ? code_function(namer, &model) : NULL);
}

static const struct location *locate(struct decoder *decoder,
                                     const struct logged_function *function, uint64_t position,
                                     bool is_return_address)
{
    uint64_t address = function->start + position;
    const struct mapped_code *code =
        function->module || function->symbol[0]
            ? NULL
            : perf_maps_find(&decoder->perf_maps, decoder->cursor.recording->info.pid,
                             address - is_return_address);
    if (code) {
        struct logged_function named = *function;
        named.symbol = code->name;
        named.start = code->start;
        named.kind = FUNCTION_JIT;
        function = code_function(&decoder->namer, &named);
        position = address - code->start;
    }
    return function ? code_location(&decoder->namer, function, position, is_return_address) : NULL;
}

static int define_location(struct definition *definition)
{
    const struct logged_function *function =
        take_entry(definition, TABLE_FUNCTIONS, field_number(definition->fields));
    uint64_t packed = field_number(definition->fields);
    const struct location *location =
        is_usable(definition) ? locate(definition->decoder, function, packed >> 1, packed & 1)
                              : NULL;
    return add_entry(definition, TABLE_LOCATIONS, location);
}

static const struct prof_stack *extend_stack(struct decoder *decoder,
                                             const struct prof_stack *stack,
                                             const struct location *location)
{
    for (uint32_t i = 0; stack && i < location->count; i++) {
        const struct prof_stack *caller = stack == &empty_stack ? NULL : stack;
        stack = decoder->flags & PROF_READ_FOLD_INTERPRETER
                    ? stack_without_interpreter(decoder->store, caller, location->frames[i])
                    : store_stack(decoder->store, caller, location->frames[i]);
    }
    return stack;
}

static int define_stacks(struct definition *definition)
{
    struct decoder *decoder = definition->decoder;
    uint64_t parent = field_number(definition->fields);
    const struct prof_stack *stack = &empty_stack;
    if (parent == STACK_TRUNCATED) {
        stack = store_marker(decoder->store, MARKER_TRUNCATED);
    } else if (parent != STACK_ROOT) {
        stack = take_entry(definition, TABLE_STACKS, parent);
    }
    uint32_t max_depth =
        FORMAT_MAX_FRAMES * (decoder->flags & PROF_READ_INLINES ? INLINED_FRAMES_ALLOWANCE : 1);
    int result = definition->fields->is_bad ? DECODED_MALFORMED : DECODED_NOTHING;
    while (result == DECODED_NOTHING && fields_left(definition->fields) > 0) {
        const struct location *location =
            take_entry(definition, TABLE_LOCATIONS, field_number(definition->fields));
        stack = is_usable(definition) ? extend_stack(decoder, stack, location) : NULL;
        if (stack && stack->depth - stack->is_truncated > max_depth) {
            return refuse_size(decoder, "frames in a stack", FORMAT_MAX_FRAMES);
        }
        result = add_entry(definition, TABLE_STACKS, stack);
    }
    return result;
}

int epoch_find_stack(struct decoder *decoder, uint64_t id, const struct prof_stack **stack)
{
    if (id >= STACK_FIRST_ID) {
        *stack = epoch_find(decoder->cursor.recording->epoch, TABLE_STACKS, id);
        if (*stack != &empty_stack) {
            return 0;
        }
    }
    enum marker marker = decoder->flags & PROF_READ_SCRIPT_ONLY ? MARKER_NATIVE : MARKER_UNKNOWN;
    *stack = store_marker(decoder->store, id == STACK_TRUNCATED ? MARKER_TRUNCATED : marker);
    return *stack ? 0 : fail_no_memory();
}

static void *copy_to_epoch(struct definition *definition, const void *data, size_t size)
{
    void *copy = arena_alloc(&definition->epoch->arena, size);
    definition->lacks_memory |= !copy;
    return copy ? memcpy(copy, data, size) : NULL;
}

static int define_context(struct definition *definition)
{
    struct fields *fields = definition->fields;
    const char *regions[FORMAT_MAX_REGIONS];
    struct prof_tag labels[FORMAT_MAX_LABELS];
    uint64_t region_count = field_number(fields);
    if (region_count > FORMAT_MAX_REGIONS) {
        return refuse_size(definition->decoder, "nested regions", FORMAT_MAX_REGIONS);
    }
    struct context_entry entry = {.tags.region_count = (uint32_t)region_count};
    for (uint32_t i = 0; i < region_count; i++) {
        regions[i] = take_text(definition);
    }
    while (fields_left(fields) > 0) {
        if (entry.tags.label_count == FORMAT_MAX_LABELS) {
            return refuse_size(definition->decoder, "labels", FORMAT_MAX_LABELS);
        }
        struct prof_tag *label = &labels[entry.tags.label_count++];
        label->key = take_text(definition);
        label->value = take_text(definition);
    }
    entry.tags.regions = copy_to_epoch(definition, regions, region_count * sizeof regions[0]);
    entry.tags.labels =
        copy_to_epoch(definition, labels, entry.tags.label_count * sizeof labels[0]);
    if (!is_usable(definition)) {
        return add_entry(definition, TABLE_CONTEXTS, NULL);
    }
    entry.is_taken = filter_takes_tags(definition->decoder->filter, &entry.tags);
    return add_entry(definition, TABLE_CONTEXTS, copy_to_epoch(definition, &entry, sizeof entry));
}

int thread_entry_fill(struct decoder *decoder, struct thread_entry *entry, uint64_t serial,
                      uint32_t tid, const char *name)
{
    const struct prof_recording_info *recording = &decoder->cursor.recording->info;
    struct prof_thread_info model = {
        .pid = recording->pid,
        .tid = tid,
        .process_key = recording->process_key,
        .serial = serial,
        .name = name,
    };
    uint64_t key[] = {recording->process_key, serial};
    bool is_new;
    entry->info = store_thread(decoder->store, &model);
    entry->history = intern(&decoder->histories_by_thread, &decoder->arena, key, sizeof key,
                            sizeof *entry->history, &is_new);
    if (!entry->info || !entry->history ||
        (is_new && !list_push(&decoder->histories, entry->history))) {
        return fail_no_memory();
    }
    entry->is_taken = filter_takes_thread(decoder->filter, entry->info);
    return 0;
}

static int define_thread(struct definition *definition)
{
    uint64_t serial = field_number(definition->fields);
    uint32_t tid = field_u32(definition->fields);
    const char *name = take_stored_text(definition);
    struct thread_entry entry;
    bool is_filled = is_usable(definition) &&
                     thread_entry_fill(definition->decoder, &entry, serial, tid, name) == 0;
    return add_entry(definition, TABLE_THREADS,
                     is_filled ? copy_to_epoch(definition, &entry, sizeof entry) : NULL);
}

int epoch_define(struct decoder *decoder, enum table_kind table, struct fields *fields)
{
    static int (*const define[TABLE_COUNT])(struct definition *) = {
        [TABLE_STRINGS] = define_string,     [TABLE_MODULES] = define_module,
        [TABLE_FUNCTIONS] = define_function, [TABLE_LOCATIONS] = define_location,
        [TABLE_STACKS] = define_stacks,      [TABLE_CONTEXTS] = define_context,
        [TABLE_THREADS] = define_thread,
    };
    uint64_t allowance =
        ((uint64_t)TEXT_ALLOWANCE_MIB << 20) + TEXT_PER_LOG_BYTE * decoder->reporter->summary.bytes;
    if (decoder->epoch_text_bytes + decoder->store->text_bytes > allowance) {
        return refuse_size(decoder, "MiB of text for a log of this size",
                           (unsigned)(allowance >> 20));
    }
    return define[table](&(struct definition){
        .decoder = decoder, .epoch = decoder->cursor.recording->epoch, .fields = fields});
}

void epoch_discard(struct decoder *decoder, struct recording *recording)
{
    struct epoch *epoch = recording->epoch;
    if (!epoch) {
        return;
    }
    decoder->epoch_text_bytes -= epoch->text_bytes;
    decoder->cursor.thread = &recording->process;
    decoder->cursor.context = &decoder->no_context;
    arena_clear(&epoch->arena);
    for (int table = 0; table < TABLE_COUNT; table++) {
        id_table_clear(&epoch->tables[table]);
    }
    free(epoch);
    recording->epoch = NULL;
}

int epoch_read_tables(struct decoder *decoder, struct fields *fields)
{
    struct recording *recording = decoder->cursor.recording;
    uint64_t number = field_number(fields);
    uint64_t next_ids[TABLE_COUNT];
    for (int table = 0; table < TABLE_COUNT; table++) {
        uint64_t first_id = table == TABLE_STACKS ? STACK_FIRST_ID : 1;
        uint64_t next_id = field_number(fields);
        if (next_id > first_id + FORMAT_MAX_IDS) {
            return refuse_size(decoder, "ids in one table", FORMAT_MAX_IDS);
        }
        next_ids[table] = next_id > first_id ? next_id : first_id;
    }
    if (fields->is_bad) {
        return DECODED_MALFORMED;
    }
    if (recording->epoch && recording->epoch->number != number) {
        epoch_discard(decoder, recording);
    }
    if (!recording->epoch && !(recording->epoch = calloc(1, sizeof *recording->epoch))) {
        return fail_no_memory();
    }
    recording->epoch->number = number;
    memcpy(recording->epoch->next_ids, next_ids, sizeof next_ids);
    decoder->cursor.has_tables = true;
    return DECODED_NOTHING;
}
