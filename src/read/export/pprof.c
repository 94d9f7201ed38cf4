/* pprof's format: a gzipped Profile message. An id is a row's number plus one. */
#include "base/pool.h"
#include "export/compress.h"
#include "export/formats.h"
#include "export/protobuf.h"
#include "text/inert.h"

#include <stdlib.h>
#include <string.h>

/* The field numbers of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE, FUNCTION_START_LINE };

#define KEY_STARTS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define KEY_CHARACTERS KEY_STARTS "0123456789."

/* Go's, which tools know by name and order. */
static const char *const heap_types[][2] = {
    {"alloc_objects", "count"},
    {"alloc_space", "bytes"},
    {"inuse_objects", "count"},
    {"inuse_space", "bytes"},
};

struct sample {
    struct {
        const struct prof_stack *stack;
        const struct prof_tags *tags;
        uint64_t thread_name;
    } key;
    uint64_t values[4]; /* a count and a time; or for the heap, as in heap_types */
};

struct mapping {
    const struct prof_module *module;
    bool has_lines;
};

/* A line has no file of its own, so a function comes once for each file that its code is from. */
struct function_in_file {
    const struct prof_function *function;
    uint64_t file;
};

struct renamed_key {
    const char *key; /* the reader keeps each text once */
    const char *name;
};

struct pprof {
    size_t value_count;
    struct message profile;
    struct table samples;
    struct table locations; /* arrays of frames: inlined ones, and last the one that holds them */
    struct table mappings;
    struct table functions;
    struct table strings;
    struct table used_keys;
    struct table renamed_keys;
    const struct prof_frame **frames;
    size_t frame_capacity;
};

static void add_string(struct pprof *pprof, struct message *message, unsigned field,
                       const char *text)
{
    message_add_uint(message, field, table_add_text(&pprof->strings, text));
}

static void add_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
    struct message part = {0};
    add_string(pprof, &part, VALUE_TYPE, type);
    add_string(pprof, &part, VALUE_UNIT, unit);
    message_add_part(&pprof->profile, field, &part);
}

static void add_label(struct pprof *pprof, struct message *sample, const char *key,
                      const char *text)
{
    if (*text) {
        struct message part = {0};
        add_string(pprof, &part, LABEL_KEY, key);
        add_string(pprof, &part, LABEL_TEXT, text);
        message_add_part(sample, SAMPLE_LABEL, &part);
    }
}

/* Some readers keep only one value for a key, so nested regions make one path. */
static void add_regions(struct pprof *pprof, struct message *sample, const struct prof_tags *tags)
{
    size_t size = 1;
    for (uint32_t i = 0; i < tags->region_count; i++) {
        size += strlen(tags->regions[i]) + 1;
    }
    char *path = pool_alloc(size, 1);
    char *end = path;
    for (uint32_t i = 0; i < tags->region_count; i++) {
        end = stpcpy(stpcpy(end, i > 0 ? "/" : ""), tags->regions[i]);
    }
    add_label(pprof, sample, "region", path);
    pool_free(path);
}

/* The host's labels keep out of the way of the two that the export adds. */
static bool is_reserved(const char *key)
{
    return strcmp(key, "thread") == 0 || strcmp(key, "region") == 0 || strncmp(key, "__", 2) == 0;
}

/* Pyroscope refuses a whole profile over one other key. */
static bool is_plain_key(const char *key)
{
    return strspn(key, KEY_STARTS) > 0 && !key[strspn(key, KEY_CHARACTERS)] && !is_reserved(key);
}

/* A plain key that no other label has. */
static const char *rename_key(struct pprof *pprof, const char *key)
{
    size_t room = strlen(key) + sizeof "label__4294967295";
    char *name = pool_alloc(room, 1);
    bool has_prefix = is_reserved(key) || key[0] == '_' || strspn(key, KEY_STARTS) == 0;
    char *end = stpcpy(stpcpy(name, has_prefix ? "label_" : ""), key);
    for (char *at = name; *(at += strspn(at, KEY_CHARACTERS));) {
        *at = '_';
    }
    for (uint32_t use = 2, known = pprof->used_keys.count;
         table_add_text(&pprof->used_keys, name) < known; use++) {
        snprintf(end, room - (size_t)(end - name), "_%u", use);
    }
    return name;
}

static const char *label_key(struct pprof *pprof, const char *key)
{
    if (is_plain_key(key)) {
        return key;
    }
    struct renamed_key *row = table_row(&pprof->renamed_keys, &key, sizeof key, sizeof *row);
    row->name = row->name ? row->name : rename_key(pprof, key);
    return row->name;
}

static void add_locations(struct pprof *pprof, struct message *sample,
                          const struct prof_stack *stack)
{
    struct message ids = {0};
    size_t count = 0;
    pprof->frames =
        pool_reserve(pprof->frames, &pprof->frame_capacity, stack->depth, sizeof(void *));
    for (; stack; stack = stack->caller) {
        pprof->frames[count++] = stack->frame;
        if (!stack->frame->is_inlined || !stack->caller) {
            uint32_t number = table_add(&pprof->locations, pprof->frames, count * sizeof(void *));
            message_pack_uint(&ids, number + 1);
            count = 0;
        }
    }
    message_add_part(sample, SAMPLE_LOCATIONS, &ids);
}

static void add_sample(struct pprof *pprof, const struct sample *sample)
{
    struct message part = {0};
    struct message values = {0};
    add_locations(pprof, &part, sample->key.stack);
    for (size_t i = 0; i < pprof->value_count; i++) {
        message_pack_uint(&values, sample->values[i]);
    }
    message_add_part(&part, SAMPLE_VALUES, &values);

    const struct prof_tags *tags = sample->key.tags;
    add_label(pprof, &part, "thread", pprof->strings.rows[sample->key.thread_name]);
    add_regions(pprof, &part, tags);
    for (uint32_t i = 0; i < tags->label_count; i++) {
        add_label(pprof, &part, label_key(pprof, tags->labels[i].key), tags->labels[i].value);
    }
    message_add_part(&pprof->profile, PROFILE_SAMPLE, &part);
}

static struct mapping *mapping_of(struct pprof *pprof, const struct prof_module *module)
{
    return table_row(&pprof->mappings, &module, sizeof(void *), sizeof(struct mapping));
}

/* Readers take the first mapping for the program. */
static void put_program_first(struct pprof *pprof)
{
    for (uint32_t i = 0; i < pprof->locations.count; i++) {
        const struct prof_frame *frame = table_pointer(&pprof->locations, i);
        const struct prof_module *module = frame->function->module;
        if (module && module->path[0] != '[' && !strstr(module->name, ".so")) {
            mapping_of(pprof, module);
            return;
        }
    }
}

static void add_line(struct pprof *pprof, struct message *location, const struct prof_frame *frame)
{
    const char *file = *frame->file ? frame->file : frame->function->file;
    struct function_in_file function = {frame->function, table_add_text(&pprof->strings, file)};
    struct message part = {0};
    message_add_uint(&part, LINE_FUNCTION,
                     table_add(&pprof->functions, &function, sizeof function) + 1);
    message_add_uint(&part, LINE_NUMBER, frame->line);
    message_add_part(location, LOCATION_LINE, &part);
}

static void add_location(struct pprof *pprof, const struct prof_frame *const *frames)
{
    size_t count = row_key_size(frames) / sizeof(void *);
    const struct prof_frame *holder = frames[count - 1];
    uint64_t address = holder->address - (holder->is_return_address && holder->address > 0);
    struct message part = {0};
    message_add_uint(&part, LOCATION_ID, row_number(frames) + 1);
    if (holder->function->module) {
        struct mapping *mapping = mapping_of(pprof, holder->function->module);
        mapping->has_lines |= holder->line > 0;
        address += mapping->module->load_bias;
        message_add_uint(&part, LOCATION_MAPPING, row_number(mapping) + 1);
    }
    message_add_uint(&part, LOCATION_ADDRESS, address);
    for (size_t i = 0; i < count; i++) {
        add_line(pprof, &part, frames[i]);
    }
    message_add_part(&pprof->profile, PROFILE_LOCATION, &part);
}

static void add_mapping(struct pprof *pprof, const struct mapping *mapping)
{
    const struct prof_module *module = mapping->module;
    struct message part = {0};
    message_add_uint(&part, MAPPING_ID, row_number(mapping) + 1);
    message_add_uint(&part, MAPPING_START, module->start_address + module->load_bias);
    message_add_uint(&part, MAPPING_LIMIT, module->end_address + module->load_bias);
    add_string(pprof, &part, MAPPING_FILE, module->path);
    add_string(pprof, &part, MAPPING_BUILD_ID, module->build_id);
    message_add_uint(&part, MAPPING_HAS_FUNCTIONS, true);
    message_add_uint(&part, MAPPING_HAS_FILES, mapping->has_lines);
    message_add_uint(&part, MAPPING_HAS_LINES, mapping->has_lines);
    message_add_uint(&part, MAPPING_HAS_INLINES, mapping->has_lines);
    message_add_part(&pprof->profile, PROFILE_MAPPING, &part);
}

static void add_function(struct pprof *pprof, const struct function_in_file *row)
{
    const struct prof_function *function = row->function;
    struct message part = {0};
    message_add_uint(&part, FUNCTION_ID, row_number(row) + 1);
    add_string(pprof, &part, FUNCTION_NAME, function->name);
    /* pprof rewrites a name that equals its symbol, dropping what is in brackets. */
    if (strcmp(function->symbol, function->name) != 0) {
        add_string(pprof, &part, FUNCTION_SYMBOL, function->symbol);
    }
    message_add_uint(&part, FUNCTION_FILE, row->file);
    if (strcmp(pprof->strings.rows[row->file], function->file) == 0) {
        message_add_uint(&part, FUNCTION_START_LINE, function->line);
    }
    message_add_part(&pprof->profile, PROFILE_FUNCTION, &part);
}

static void add_heap_types(struct pprof *pprof, enum metric metric)
{
    for (size_t i = 0; i < pprof->value_count; i++) {
        add_value_type(pprof, PROFILE_SAMPLE_TYPE, heap_types[i][0], heap_types[i][1]);
    }
    add_value_type(pprof, PROFILE_PERIOD_TYPE, "space", "bytes");
    size_t shown = metric_is_level(metric) ? 3 : metric == METRIC_ALLOCATED;
    add_string(pprof, &pprof->profile, PROFILE_DEFAULT_SAMPLE_TYPE, heap_types[shown][0]);
}

static void add_time_types(struct pprof *pprof, const struct export_source *source)
{
    const char *clock = metrics[source->metric].name;
    add_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    add_value_type(pprof, PROFILE_SAMPLE_TYPE, clock, "nanoseconds");
    add_value_type(pprof, PROFILE_PERIOD_TYPE, clock, "nanoseconds");
    message_add_uint(&pprof->profile, PROFILE_PERIOD,
                     sampling_period_ns(prof_reader_recording(source->reader, 0)));
}

static void add_header(struct pprof *pprof, const struct export_source *source)
{
    struct message *profile = &pprof->profile;
    if (metric_is_of_heap(source->metric)) {
        add_heap_types(pprof, source->metric);
    } else {
        add_time_types(pprof, source);
    }
    message_add_uint(profile, PROFILE_TIME, (uint64_t)source->from_ns);
    message_add_uint(profile, PROFILE_DURATION,
                     (uint64_t)source->to_ns - (uint64_t)source->from_ns);
    for (uint32_t i = 0; i < source->caveats.count; i++) {
        add_string(pprof, profile, PROFILE_COMMENT, source->caveats.rows[i]);
    }
}

/* Each table is filled while the ones before it are added. */
static void add_tables(struct pprof *pprof)
{
    for (uint32_t i = 0; i < pprof->samples.count; i++) {
        const struct prof_tags *tags = ((const struct sample *)pprof->samples.rows[i])->key.tags;
        for (uint32_t j = 0; j < tags->label_count; j++) {
            table_add_text(&pprof->used_keys, tags->labels[j].key);
        }
    }
    for (uint32_t i = 0; i < pprof->samples.count; i++) {
        add_sample(pprof, pprof->samples.rows[i]);
    }
    put_program_first(pprof);
    for (uint32_t i = 0; i < pprof->locations.count; i++) {
        add_location(pprof, pprof->locations.rows[i]);
    }
    for (uint32_t i = 0; i < pprof->mappings.count; i++) {
        add_mapping(pprof, pprof->mappings.rows[i]);
    }
    for (uint32_t i = 0; i < pprof->functions.count; i++) {
        add_function(pprof, pprof->functions.rows[i]);
    }
    for (uint32_t i = 0; i < pprof->strings.count; i++) {
        char *text = inert_copy(pprof->strings.rows[i]);
        void *held = pool_defer(free, text);
        pool_require(text);
        message_add_bytes(&pprof->profile, PROFILE_STRING, text, strlen(text));
        pool_free(held);
    }
}

static int read_samples(struct pprof *pprof, struct export_source *source)
{
    for (const struct prof_event *event; (event = source_next(source));) {
        if (event->weight_ns == 0 && event->bytes == 0) {
            continue;
        }
        struct sample wanted = {.key = {event->stack, prof_reader_keep_tags(source->reader),
                                        table_add_text(&pprof->strings, event->thread->name)}};
        pool_require(wanted.key.tags);
        struct sample *sample =
            table_row(&pprof->samples, &wanted.key, sizeof wanted.key, sizeof wanted);
        uint64_t *pair = sample->values + (event->type == PROF_EVENT_LIVE ? 2 : 0);
        pair[0] += event->bytes ? event->blocks : event->type == PROF_EVENT_SAMPLE;
        pair[1] += event->bytes ? event->bytes : event->weight_ns;
    }
    return source->error;
}

static int write_pprof(FILE *out, struct export_source *source)
{
    struct pprof pprof = {.value_count = metric_is_of_heap(source->metric) ? 4 : 2};
    table_add_text(&pprof.strings, "");
    int error = read_samples(&pprof, source);
    if (error == 0) {
        add_header(&pprof, source);
        add_tables(&pprof);
        compress_and_write(out, pprof.profile.bytes, pprof.profile.size);
    }
    return error;
}

const struct export_format pprof_format = {
    .name = "pprof",
    .suffix = ".pb.gz",
    .read_flags = PROF_READ_INLINES,
    .is_binary = true,
    .write = write_pprof,
};
