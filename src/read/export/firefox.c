/*
 * The Firefox Profiler's processed format, which unlike its Gecko format gives samples weights.
 * Tables are written column by column. The profiler upgrades older versions as it loads them.
 */
#include "export/formats.h"
#include "export/history.h"
#include "text/json.h"

#include <string.h>

enum { PROCESSED_VERSION = 60, GECKO_VERSION = 33, RESOURCE_TYPE_UNKNOWN = 0, PHASE_INTERVAL = 1 };

enum { LABELS_TEXT_SIZE = 4096 };

/* The profiler takes the grey category for its default. */
static const struct {
    const char *name;
    const char *color;
} categories[] = {
    [PROF_CODE_NATIVE] = {"Native", "orange"},
    [PROF_CODE_JIT] = {"JIT", "green"},
    [PROF_CODE_SCRIPT] = {"Script", "blue"},
    [PROF_CODE_MARKER] = {"Other", "grey"},
};

struct firefox {
    struct json json;
    struct history history;
    /* Each is filled while the tables before it are written. */
    struct table functions; /* pointers */
    struct table modules;
    struct table files;
    struct table strings;
    struct table processes;
    struct table id_uses;
};

static const struct prof_frame *frame_at(const struct firefox *file, uint32_t number)
{
    return table_pointer(&file->history.tree.places, number);
}

static const struct prof_function *function_at(const struct firefox *file, uint32_t number)
{
    return table_pointer(&file->functions, number);
}

static void write_if(struct json *json, bool is_known, uint32_t number)
{
    if (is_known) {
        json_number(json, NULL, number);
    } else {
        json_null(json, NULL);
    }
}

static void write_nulls(struct json *json, const char *key, uint32_t count)
{
    JSON_ARRAY(json, key, i, count, json_null(json, NULL));
}

static void write_empty_table(struct json *json, const char *key, const char *const *columns)
{
    json_open(json, key, '{');
    json_number(json, "length", 0);
    for (; *columns; columns++) {
        write_nulls(json, *columns, 0);
    }
    json_close(json, '}');
}

/* The tree's root is no stack, so stack N is node N + 1. */
static void write_stacks(struct json *json, const struct stack_tree *tree)
{
    uint32_t count = tree->nodes.count - 1;
    json_open(json, "stackTable", '{');
    json_number(json, "length", count);
    JSON_NUMBERS(json, "frame", i, count, stack_tree_node(tree, i + 1).place);
    JSON_ARRAY(json, "prefix", i, count, {
        uint32_t parent = stack_tree_node(tree, i + 1).parent;
        write_if(json, parent > 0, parent - 1);
    });
    json_close(json, '}');
}

static void write_frames(struct firefox *file)
{
    struct json *json = &file->json;
    uint32_t count = file->history.tree.places.count;
    json_open(json, "frameTable", '{');
    json_number(json, "length", count);
    JSON_NUMBERS(json, "func", i, count,
                 table_add_pointer(&file->functions, frame_at(file, i)->function));
    JSON_NUMBERS(json, "category", i, count, frame_at(file, i)->function->kind);
    JSON_NUMBERS(json, "inlineDepth", i, count, frame_at(file, i)->is_inlined);
    /* The profiler takes a frame's line to be in its function's file. */
    JSON_ARRAY(json, "line", i, count, {
        const struct prof_frame *frame = frame_at(file, i);
        write_if(json, frame->line && strcmp(frame->file, frame->function->file) == 0, frame->line);
    });
    JSON_ARRAY(json, "address", i, count, json_signed(json, NULL, -1));
    JSON_NUMBERS(json, "subcategory", i, count, 0);
    JSON_NUMBERS(json, "innerWindowID", i, count, 0);
    write_nulls(json, "nativeSymbol", count);
    write_nulls(json, "column", count);
    json_close(json, '}');
}

static void write_functions(struct firefox *file)
{
    struct json *json = &file->json;
    uint32_t count = file->functions.count;
    json_open(json, "funcTable", '{');
    json_number(json, "length", count);
    JSON_NUMBERS(json, "name", i, count,
                 table_add_text(&file->strings, function_at(file, i)->name));
    /* This makes the profiler's "JavaScript" filter show script and JIT frames. */
    JSON_ARRAY(json, "isJS", i, count, {
        enum prof_code_kind kind = function_at(file, i)->kind;
        json_boolean(json, NULL, kind == PROF_CODE_SCRIPT || kind == PROF_CODE_JIT);
    });
    JSON_ARRAY(json, "resource", i, count, {
        const struct prof_module *module = function_at(file, i)->module;
        json_signed(json, NULL,
                    module ? (int64_t)table_add_text(&file->modules, module->name) : -1);
    });
    JSON_ARRAY(json, "source", i, count, {
        const char *path = function_at(file, i)->file;
        write_if(json, *path, *path ? table_add_text(&file->files, path) : 0);
    });
    JSON_ARRAY(json, "lineNumber", i, count,
               write_if(json, function_at(file, i)->line, function_at(file, i)->line));
    JSON_ARRAY(json, "relevantForJS", i, count, json_boolean(json, NULL, false));
    write_nulls(json, "columnNumber", count);
    json_close(json, '}');
}

static void write_strings(struct firefox *file, const char *key, const struct table *texts)
{
    JSON_NUMBERS(&file->json, key, i, texts->count, table_add_text(&file->strings, texts->rows[i]));
}

static void write_shared(struct firefox *file)
{
    struct json *json = &file->json;
    json_open(json, "shared", '{');
    write_stacks(json, &file->history.tree);
    write_frames(file);
    write_functions(file);

    json_open(json, "resourceTable", '{');
    json_number(json, "length", file->modules.count);
    write_strings(file, "name", &file->modules);
    JSON_NUMBERS(json, "type", i, file->modules.count, RESOURCE_TYPE_UNKNOWN);
    write_nulls(json, "lib", file->modules.count);
    write_nulls(json, "host", file->modules.count);
    json_close(json, '}');

    json_open(json, "sources", '{');
    json_number(json, "length", file->files.count);
    write_strings(file, "filename", &file->files);
    write_nulls(json, "uuid", file->files.count);
    json_close(json, '}');

    write_empty_table(json, "nativeSymbols",
                      (const char *[]){"libIndex", "address", "name", "functionSize", NULL});
    for (size_t i = 0; i < file->history.pass_count; i++) {
        table_add_text(&file->strings, history_pass_name(&file->history.passes[i]));
    }
    JSON_ARRAY(json, "stringArray", i, file->strings.count,
               json_inert(json, NULL, file->strings.rows[i]));
    json_close(json, '}');
}

static void write_samples(struct firefox *file, const struct history_thread *thread)
{
    struct json *json = &file->json;
    const struct moment *moments = thread->moments;
    size_t count = thread->moment_count;
    json_open(json, "samples", '{');
    json_number(json, "length", count);
    bool is_time = !metric_is_of_heap(file->history.metric);
    const char *heap_type = file->history.metric == METRIC_ALLOCATIONS ? "samples" : "bytes";
    json_text(json, "weightType", is_time ? "tracing-ms" : heap_type);
    JSON_NUMBERS(json, "stack", i, count, moments[i].node - 1);
    if (is_time) {
        JSON_NUMBERS(json, "threadCPUDelta", i, count, moments[i].is_waiting ? 0 : moments[i].ns);
    }
    JSON_ARRAY(json, "time", i, count,
               json_ms(json, NULL, history_offset_ns(&file->history, moments[i].time_ns)));
    JSON_ARRAY(json, "weight", i, count,
               (is_time ? json_ms : json_number)(json, NULL, moments[i].ns));
    json_close(json, '}');
}

static void write_marker_data(struct json *json, const struct history_pass *pass)
{
    char text[LABELS_TEXT_SIZE];
    size_t size = (size_t)snprintf(text, sizeof text, "%s%s",
                                   pass->span.began_earlier ? "(began earlier) " : "",
                                   pass->span.is_unfinished ? "(unfinished) " : "");
    for (uint32_t i = 0; i < pass->tags->label_count && size < sizeof text; i++) {
        const struct prof_tag *label = &pass->tags->labels[i];
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%s=%s", i ? ", " : "",
                                 label->key, label->value);
    }
    json_open(json, NULL, '{');
    json_text(json, "type", "Region");
    json_inert(json, "labels", text);
    json_close(json, '}');
}

static void write_markers(struct firefox *file, const struct history_thread *thread)
{
    struct json *json = &file->json;
    const struct history_pass *passes = thread->passes;
    size_t count = thread->pass_count;
    json_open(json, "markers", '{');
    json_number(json, "length", count);
    JSON_ARRAY(json, "data", i, count, write_marker_data(json, &passes[i]));
    JSON_NUMBERS(json, "name", i, count,
                 table_add_text(&file->strings, history_pass_name(&passes[i])));
    JSON_ARRAY(json, "startTime", i, count,
               json_ms(json, NULL, history_offset_ns(&file->history, passes[i].span.start_ns)));
    JSON_ARRAY(json, "endTime", i, count,
               json_ms(json, NULL, history_offset_ns(&file->history, passes[i].end_ns)));
    JSON_NUMBERS(json, "phase", i, count, PHASE_INTERVAL);
    JSON_NUMBERS(json, "category", i, count, PROF_CODE_MARKER);
    json_close(json, '}');
}

static void write_marker_schema(struct json *json)
{
    static const char *const places[] = {"marker-chart", "marker-table", "timeline-overview"};
    json_open(json, NULL, '{');
    json_text(json, "name", "Region");
    json_text(json, "chartLabel", "{marker.data.labels}");
    json_text(json, "tableLabel", "{marker.data.labels}");
    JSON_ARRAY(json, "display", i, sizeof places / sizeof *places,
               json_text(json, NULL, places[i]));
    JSON_ARRAY(json, "fields", only, 1, {
        json_open(json, NULL, '{');
        json_text(json, "key", "labels");
        json_text(json, "label", "Labels");
        json_text(json, "format", "string");
        json_close(json, '}');
    });
    json_close(json, '}');
}

struct process {
    uint64_t key;
    uint32_t use; /* of its pid, from 1 */
    bool has_main_thread;
};

struct id_use {
    uint32_t id;
    uint32_t is_pid;
    uint32_t count; /* not part of the key */
};

static uint32_t use_id(struct firefox *file, uint32_t id, bool is_pid)
{
    struct id_use key = {.id = id, .is_pid = is_pid};
    struct id_use *use =
        table_row(&file->id_uses, &key, offsetof(struct id_use, count), sizeof key);
    return ++use->count;
}

/* The profiler tells processes and threads apart by their ids alone, and shows one main thread for
 * each. So an id that comes again, as after an exec, is written as "1234.1". */
static void write_ids(struct firefox *file, const struct prof_thread_info *thread)
{
    struct json *json = &file->json;
    struct process *process =
        table_row(&file->processes, &thread->process_key, sizeof process->key, sizeof *process);
    process->use = process->use ? process->use : use_id(file, thread->pid, true);
    json_format(json, "pid", process->use > 1 ? "%u.%u" : "%u", thread->pid, process->use - 1);
    uint32_t earlier_uses = use_id(file, thread->tid, false) - 1;
    if (earlier_uses > 0) {
        json_format(json, "tid", "%u.%u", thread->tid, earlier_uses);
    } else {
        json_number(json, "tid", thread->tid);
    }
    json_boolean(json, "isMainThread", thread->tid == thread->pid && !process->has_main_thread);
    process->has_main_thread |= thread->tid == thread->pid;
}

static void write_thread(struct firefox *file, const struct history_thread *thread)
{
    struct json *json = &file->json;
    json_open(json, NULL, '{');
    json_inert(json, "name", history_thread_name(thread));
    json_inert(json, "processName", thread->recording->program);
    json_text(json, "processType", "default");
    write_ids(file, thread->info);
    json_number(json, "processStartupTime", 0);
    json_null(json, "processShutdownTime");
    json_number(json, "registerTime", 0);
    json_null(json, "unregisterTime");
    write_nulls(json, "pausedRanges", 0);
    write_markers(file, thread);
    write_samples(file, thread);
    json_close(json, '}');
}

static void write_categories(struct json *json)
{
    json_open(json, "categories", '[');
    for (size_t i = 0; i < sizeof categories / sizeof categories[0]; i++) {
        json_open(json, NULL, '{');
        json_inert(json, "name", categories[i].name);
        json_inert(json, "color", categories[i].color);
        JSON_ARRAY(json, "subcategories", only, 1, json_text(json, NULL, "Other"));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_meta(struct firefox *file, const struct export_source *source)
{
    struct json *json = &file->json;
    json_open(json, "meta", '{');
    json_number(json, "version", GECKO_VERSION);
    json_number(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_inert(json, "product", source_title(source));
    json_text(json, "importedFrom", "libprof");
    json_ms(json, "interval", sampling_period_ns(prof_reader_recording(source->reader, 0)));
    json_ms(json, "startTime", file->history.first_ns > 0 ? (uint64_t)file->history.first_ns : 0);
    json_number(json, "processType", 0);
    json_number(json, "stackwalk", 1);
    /* Without these it would ask a symbol server, and link to Firefox's own source. */
    json_boolean(json, "symbolicated", true);
    json_boolean(json, "symbolicationNotSupported", true);
    json_boolean(json, "sourceCodeIsNotOnSearchfox", true);
    JSON_ARRAY(json, "markerSchema", only, file->history.pass_count ? 1U : 0U,
               write_marker_schema(json));
    json_open(json, "sampleUnits", '{');
    json_text(json, "time", "ms");
    json_text(json, "eventDelay", "ms");
    json_text(json, "threadCPUDelta", "ns");
    json_close(json, '}');
    write_categories(json);
    json_close(json, '}');
}

static int write_firefox(FILE *out, struct export_source *source)
{
    struct firefox file = {.json = {.out = out, .is_compact = true}};
    int error = history_load(&file.history, source, place_by_frame, source->metric == METRIC_WALL);
    if (error == 0) {
        history_sort_by_time(&file.history);
        json_open(&file.json, NULL, '{');
        write_meta(&file, source);
        write_nulls(&file.json, "libs", 0);
        write_shared(&file);
        JSON_ARRAY(&file.json, "threads", i, file.history.threads.count,
                   write_thread(&file, file.history.threads.rows[i]));
        json_close(&file.json, '}');
    }
    return error;
}

const struct export_format firefox_format = {
    .name = "firefox",
    .suffix = ".firefox.json",
    .read_flags = PROF_READ_LINES | PROF_READ_SPANS,
    .write = write_firefox,
};
