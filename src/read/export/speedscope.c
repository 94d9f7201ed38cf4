/* speedscope's file format: one sampled profile for each thread, in order of time. */
#include "base/pool.h"
#include "export/formats.h"
#include "export/history.h"
#include "text/json.h"

struct speedscope {
    struct json json;
    struct history history;
    uint32_t *path;
    size_t path_capacity;
};

static void write_frames(struct json *json, const struct table *functions)
{
    json_open(json, "frames", '[');
    for (uint32_t i = 0; i < functions->count; i++) {
        const struct prof_function *function = table_pointer(functions, i);
        json_open(json, NULL, '{');
        json_inert(json, "name", function->name);
        if (*function->file || function->module) {
            json_inert(json, "file", *function->file ? function->file : function->module->name);
        }
        if (function->line > 0) {
            json_number(json, "line", function->line);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_stack(struct speedscope *file, uint32_t leaf)
{
    size_t depth = 0;
    for (uint32_t number = leaf; number != 0;) {
        struct stack_node node = stack_tree_node(&file->history.tree, number);
        file->path = pool_reserve(file->path, &file->path_capacity, depth + 1, sizeof *file->path);
        file->path[depth++] = node.place;
        number = node.parent;
    }
    JSON_NUMBERS(&file->json, NULL, i, depth, file->path[depth - 1 - i]);
}

/* Moments in a row that have one stack are written as one sample. */
static bool ends_run(const struct history_thread *thread, size_t index)
{
    return index + 1 == thread->moment_count ||
           thread->moments[index + 1].node != thread->moments[index].node;
}

static void write_profile(struct speedscope *file, const struct history_thread *thread)
{
    struct json *json = &file->json;
    json_open(json, NULL, '{');
    json_text(json, "type", "sampled");
    json_format(json, "name", "%s (pid %u, tid %u)", history_thread_name(thread), thread->info->pid,
                thread->info->tid);
    enum metric metric = file->history.metric;
    const char *heap_unit = metric == METRIC_ALLOCATIONS ? "none" : "bytes";
    json_text(json, "unit", metric_is_of_heap(metric) ? heap_unit : "nanoseconds");

    json_open(json, "samples", '[');
    for (size_t i = 0; i < thread->moment_count; i++) {
        if (ends_run(thread, i)) {
            write_stack(file, thread->moments[i].node);
        }
    }
    json_close(json, ']');

    uint64_t total_ns = 0;
    uint64_t run_ns = 0;
    json_open(json, "weights", '[');
    for (size_t i = 0; i < thread->moment_count; i++) {
        run_ns += thread->moments[i].ns;
        if (ends_run(thread, i)) {
            json_number(json, NULL, run_ns);
            total_ns += run_ns;
            run_ns = 0;
        }
    }
    json_close(json, ']');

    json_number(json, "startValue", 0);
    json_number(json, "endValue", total_ns);
    json_close(json, '}');
}

static void write_file(struct speedscope *file, const struct export_source *source)
{
    struct json *json = &file->json;
    json_open(json, NULL, '{');
    json_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_text(json, "exporter", "libprof@" PROF_VERSION);
    json_inert(json, "name", source_title(source));
    json_number(json, "activeProfileIndex", history_busiest_thread(&file->history));
    json_open(json, "shared", '{');
    write_frames(json, &file->history.tree.places);
    json_close(json, '}');
    JSON_ARRAY(json, "profiles", i, file->history.threads.count,
               write_profile(file, file->history.threads.rows[i]));
    json_close(json, '}');
}

static int write_speedscope(FILE *out, struct export_source *source)
{
    struct speedscope file = {.json = {.out = out, .is_compact = true}};
    int error =
        history_load(&file.history, source, place_by_function, source->metric == METRIC_WALL);
    if (error == 0) {
        history_sort_by_time(&file.history);
        write_file(&file, source);
    }
    return error;
}

const struct export_format speedscope_format = {
    .name = "speedscope",
    .suffix = ".speedscope.json",
    .write = write_speedscope,
};
