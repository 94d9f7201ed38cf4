/*
 * The Trace Event format, which Perfetto and Chromium open. It has slices, which nest on a track.
 * So each thread becomes a flame chart of its samples and waits. Passes through regions may
 * overlap, and outlive a thread, so they are asynchronous slices, with a track for each region.
 */
#include "export/formats.h"
#include "export/history.h"
#include "text/json.h"

struct trace {
    struct json json;
    struct history history;
    uint32_t *path; /* the nodes whose slices are open, from the outermost */
    size_t depth;
    size_t capacity;
};

/* The object stays open. */
static void open_event(struct trace *trace, const char *phase, const char *name,
                       const struct history_thread *thread, int64_t time_ns)
{
    struct json *json = &trace->json;
    json_open(json, NULL, '{');
    json_text(json, "ph", phase);
    json_inert(json, "name", name);
    json_number(json, "pid", thread->info->pid);
    json_number(json, "tid", thread->info->tid);
    /* Its unit is the microsecond, and json_ms divides by a million. */
    json_ms(json, "ts", 1000 * history_offset_ns(&trace->history, time_ns));
}

static void write_name(struct trace *trace, const struct history_thread *thread, const char *what,
                       const char *name)
{
    open_event(trace, "M", what, thread, trace->history.first_ns);
    json_open(&trace->json, "args", '{');
    json_inert(&trace->json, "name", name);
    json_close(&trace->json, '}');
    json_close(&trace->json, '}');
}

static void write_edge(struct trace *trace, const char *phase, uint32_t node,
                       const struct history_thread *thread, int64_t time_ns)
{
    const struct stack_tree *tree = &trace->history.tree;
    const struct prof_function *function =
        table_pointer(&tree->places, stack_tree_node(tree, node).place);
    open_event(trace, phase, function->name, thread, time_ns);
    json_text(&trace->json, "cat", "stack");
    json_close(&trace->json, '}');
}

/* Ends and begins slices so that the open ones are this stack. Node 0 ends them all. */
static void move_to(struct trace *trace, const struct history_thread *thread, uint32_t leaf,
                    int64_t time_ns)
{
    const struct stack_tree *tree = &trace->history.tree;
    size_t added = 0;
    for (uint32_t node = leaf; node != (trace->depth ? trace->path[trace->depth - 1] : 0);) {
        /* A parent's number is below its children's. */
        if (trace->depth && trace->path[trace->depth - 1] > node) {
            write_edge(trace, "E", trace->path[--trace->depth], thread, time_ns);
        } else {
            node = stack_tree_node(tree, node).parent;
            added++;
        }
    }
    trace->path =
        pool_reserve(trace->path, &trace->capacity, trace->depth + added, sizeof *trace->path);
    for (size_t i = added; i-- > 0; leaf = stack_tree_node(tree, leaf).parent) {
        trace->path[trace->depth + i] = leaf;
    }
    for (; added; added--) {
        write_edge(trace, "B", trace->path[trace->depth++], thread, time_ns);
    }
}

/* A sample stands for the time before it, as far as that is free. */
static void write_thread(struct trace *trace, const struct history_thread *thread)
{
    write_name(trace, thread, "process_name", thread->recording->program);
    write_name(trace, thread, "thread_name", history_thread_name(thread));
    int64_t reached_ns = trace->history.first_ns;
    for (size_t i = 0; i < thread->moment_count; i++) {
        const struct moment *moment = &thread->moments[i];
        int64_t end_ns = moment->time_ns + (moment->is_waiting ? (int64_t)moment->ns : 0);
        int64_t start_ns = end_ns - (int64_t)moment->ns;
        if (end_ns <= reached_ns) {
            continue;
        }
        /* The clocks jitter, and a small gap is no reason to end every slice. */
        if (start_ns - reached_ns > (int64_t)moment->ns / 4) {
            move_to(trace, thread, 0, reached_ns);
            reached_ns = start_ns;
        }
        move_to(trace, thread, moment->node, reached_ns);
        reached_ns = end_ns;
    }
    move_to(trace, thread, 0, reached_ns);
}

static void write_pass_edge(struct trace *trace, const struct history_pass *pass, bool is_start)
{
    struct json *json = &trace->json;
    const struct history_thread *thread = trace->history.threads.rows[pass->thread];
    open_event(trace, is_start ? "b" : "e", history_pass_name(pass), thread,
               is_start ? pass->span.start_ns : pass->end_ns);
    json_text(json, "cat", "region");
    json_format(json, "id", "0x%zx", (size_t)(pass - trace->history.passes) + 1);
    if (is_start) {
        json_open(json, "args", '{');
        json_inert(json, "thread", history_thread_name(thread));
        json_boolean(json, "began_earlier", pass->span.began_earlier);
        json_boolean(json, "unfinished", pass->span.is_unfinished);
        json_open(json, "labels", '{');
        for (uint32_t i = 0; i < pass->tags->label_count; i++) {
            json_inert(json, pass->tags->labels[i].key, pass->tags->labels[i].value);
        }
        json_close(json, '}');
        json_close(json, '}');
    }
    json_close(json, '}');
}

static int write_trace(FILE *out, struct export_source *source)
{
    struct trace trace = {.json = {.out = out, .is_compact = true}};
    struct history *history = &trace.history;
    int error = history_load(history, source, place_by_function, source->metric == METRIC_WALL);
    if (error < 0) {
        return error;
    }
    history_sort_by_time(history);
    for (size_t i = 0; i < history->count; i++) {
        const struct moment *moment = &history->moments[i];
        int64_t start_ns = moment->time_ns - (moment->is_waiting ? 0 : (int64_t)moment->ns);
        history->first_ns = start_ns < history->first_ns ? start_ns : history->first_ns;
    }
    json_open(&trace.json, NULL, '{');
    json_text(&trace.json, "displayTimeUnit", "ms");
    json_open(&trace.json, "traceEvents", '[');
    for (uint32_t i = 0; i < history->threads.count; i++) {
        write_thread(&trace, history->threads.rows[i]);
    }
    for (size_t i = 0; i < history->pass_count; i++) {
        write_pass_edge(&trace, &history->passes[i], true);
        write_pass_edge(&trace, &history->passes[i], false);
    }
    json_close(&trace.json, ']');
    json_close(&trace.json, '}');
    return 0;
}

const struct export_format trace_format = {
    .name = "trace",
    .suffix = ".trace.json",
    .read_flags = PROF_READ_SPANS,
    .write = write_trace,
};
