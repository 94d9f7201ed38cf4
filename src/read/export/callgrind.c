/* The Callgrind format, for KCachegrind and callgrind_annotate: own time by line, and calls. */
#include "base/compare.h"
#include "export/formats.h"
#include "text/inert.h"

#include <inttypes.h>

/* Time spent on one line: in the line itself, or in its calls to one function. */
struct cost {
    struct {
        uint32_t function;
        uint32_t file;
        uint32_t line;
        uint32_t callee; /* its number plus one, or 0 */
    } key;
    uint64_t ns;
};

struct weighed_stack {
    const struct prof_stack *stack;
    uint64_t ns;
};

struct graph_function {
    const struct prof_function *function;
    const struct prof_stack *outermost_call; /* in the stack that is being added */
};

struct callgrind {
    FILE *out;
    struct table stacks;
    struct table functions;
    struct table costs;
    struct table cost_files;
    /* The names that have been written. Each is spelled once, and then stands as "(N)". */
    struct table objects;
    struct table files;
    struct table names;
};

static struct graph_function *function_of(struct callgrind *graph, const struct prof_stack *stack)
{
    return table_row(&graph->functions, &stack->frame->function, sizeof(void *),
                     sizeof(struct graph_function));
}

static void add_cost(struct callgrind *graph, const struct prof_stack *place, uint32_t callee,
                     uint64_t ns)
{
    const struct prof_frame *frame = place->frame;
    const char *file = *frame->file ? frame->file : frame->function->file;
    struct cost wanted = {.key = {row_number(function_of(graph, place)),
                                  table_add_text(&graph->cost_files, file), frame->line, callee}};
    struct cost *cost = table_row(&graph->costs, &wanted.key, sizeof wanted.key, sizeof wanted);
    cost->ns += ns;
}

/* Readers add up the calls to a function for its total, so a recursive call must add nothing. */
static void add_stack(struct callgrind *graph, const struct prof_stack *leaf, uint64_t ns)
{
    add_cost(graph, leaf, 0, ns);
    for (const struct prof_stack *stack = leaf; stack; stack = stack->caller) {
        function_of(graph, stack)->outermost_call = stack;
    }
    for (const struct prof_stack *stack = leaf; stack->caller; stack = stack->caller) {
        const struct graph_function *callee = function_of(graph, stack);
        bool is_recursive = callee->outermost_call != stack;
        add_cost(graph, stack->caller, row_number(callee) + 1, is_recursive ? 0 : ns);
    }
}

static void write_name(FILE *out, const char *field, struct table *written, const char *name)
{
    name = *name ? name : "???";
    uint32_t known = written->count;
    uint32_t number = table_add_text(written, name);
    fprintf(out, "%s=(%u)", field, number + 1);
    if (number == known) {
        fputc(' ', out);
        inert_print(out, name);
    }
    fputc('\n', out);
}

static const struct prof_function *write_function(struct callgrind *graph, uint32_t number,
                                                  bool is_callee)
{
    const struct prof_function *function = table_pointer(&graph->functions, number);
    write_name(graph->out, is_callee ? "cob" : "ob", &graph->objects,
               function->module ? function->module->path : "");
    write_name(graph->out, is_callee ? "cfi" : "fl", &graph->files, function->file);
    write_name(graph->out, is_callee ? "cfn" : "fn", &graph->names, function->name);
    return function;
}

static int by_function_and_line(const void *left, const void *right)
{
    const struct cost *a = *(void *const *)left;
    const struct cost *b = *(void *const *)right;
    return then_by(COMPARE(a->key.function, b->key.function),
                   then_by(COMPARE(a->key.file, b->key.file), COMPARE(a->key.line, b->key.line)));
}

static void write_costs(struct callgrind *graph)
{
    void **costs = table_sorted(&graph->costs, by_function_and_line);
    uint32_t current_file = 0;
    for (size_t i = 0; i < graph->costs.count; i++) {
        const struct cost *cost = costs[i];
        if (i == 0 || cost->key.function != ((const struct cost *)costs[i - 1])->key.function) {
            fputc('\n', graph->out);
            const struct prof_function *function = write_function(graph, cost->key.function, false);
            current_file = table_add_text(&graph->cost_files, function->file);
        }
        if (cost->key.file != current_file) {
            current_file = cost->key.file;
            write_name(graph->out, "fi", &graph->files, graph->cost_files.rows[current_file]);
        }
        if (cost->key.callee > 0) {
            const struct prof_function *callee = write_function(graph, cost->key.callee - 1, true);
            fprintf(graph->out, "calls=1 %u\n", callee->line);
        }
        fprintf(graph->out, "%u %" PRIu64 "\n", cost->key.line, cost->ns);
    }
}

static void write_header(FILE *out, const struct export_source *source, uint64_t total_ns)
{
    fputs("# callgrind format\nversion: 1\ncreator: libprof " PROF_VERSION "\ncmd: ", out);
    inert_print(out, source_title(source));
    fputs("\ndesc: Calls: not counted by a sampling profiler; each is written as 1\n", out);
    for (uint32_t i = 0; i < source->caveats.count; i++) {
        fputs("desc: Warning: ", out);
        inert_print(out, source->caveats.rows[i]);
        fputc('\n', out);
    }
    fprintf(out, "positions: line\nevents: %s\nsummary: %" PRIu64 "\n",
            amount_key(source->metric, metrics[source->metric].name).text, total_ns);
}

static int write_callgrind(FILE *out, struct export_source *source)
{
    struct callgrind graph = {.out = out};
    uint64_t total_ns = 0;
    for (const struct prof_event *event; (event = source_next(source));) {
        if (event->weight_ns > 0) {
            struct weighed_stack *row =
                table_row(&graph.stacks, &event->stack, sizeof(void *), sizeof *row);
            row->ns += event->weight_ns;
            total_ns += event->weight_ns;
        }
    }
    if (source->error == 0) {
        for (uint32_t i = 0; i < graph.stacks.count; i++) {
            const struct weighed_stack *row = graph.stacks.rows[i];
            add_stack(&graph, row->stack, row->ns);
        }
        write_header(out, source, total_ns);
        write_costs(&graph);
    }
    return source->error;
}

const struct export_format callgrind_format = {
    .name = "callgrind",
    .suffix = ".callgrind",
    .read_flags = PROF_READ_LINES,
    .write = write_callgrind,
};
