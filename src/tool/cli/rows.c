#include "cli/rows.h"

#include "base/pool.h"
#include "command/names.h"
#include "text/quantity.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_INDENT_LEVELS = 48 };

/* Goes through the rows that the options let through. */
struct row_walk {
    const struct row_options *options;
    const struct prof_node *root;
    const struct prof_node *next;
    size_t shown;
    bool has_hidden_small;
};

static struct row_walk walk_begin(const struct prof_node *root, const struct row_options *options)
{
    return (struct row_walk){.options = options, .root = root, .next = root->first_child};
}

static bool is_too_small(const struct row_walk *walk, const struct prof_node *node)
{
    /* A function's callers are measured against the function, however small it is. */
    bool is_callers = walk->options->layout == ROWS_CALLERS;
    const struct prof_node *whole = is_callers ? walk->root->first_child : walk->root;
    return 100.0 * (double)node->total_ns < walk->options->min_share * (double)whole->total_ns;
}

static const struct prof_node *walk_next(struct row_walk *walk)
{
    while (walk->next && is_too_small(walk, walk->next)) {
        walk->has_hidden_small = true;
        walk->next = prof_node_after(walk->next, false);
    }
    const struct prof_node *node = walk->shown < walk->options->limit ? walk->next : NULL;
    if (node) {
        walk->shown++;
        walk->next = prof_node_after(node, true);
    }
    return node;
}

void rows_print_amount(FILE *out, enum metric metric, uint64_t amount, uint64_t whole,
                       double variance)
{
    bool is_estimate = metric_is_of_heap(metric);
    fprintf(out, "%*s %6s  ", is_estimate ? 10 : 9, amount_text(metric, amount).text,
            share_text(amount, whole).text);
    if (is_estimate) {
        fprintf(out, "%10s  ", amount_text(metric, error_of_variance(variance)).text);
    }
}

void rows_print_heading(FILE *out, enum metric metric, const char *name)
{
    fprintf(out, metric_is_of_heap(metric) ? "%10s                +/-  " : "%9s         ", name);
}

void rows_print_times(FILE *out, enum metric metric, uint64_t self_ns, uint64_t total_ns,
                      uint64_t whole_ns)
{
    uint64_t times[] = {self_ns, total_ns};
    for (size_t i = 0; i < 2; i++) {
        fprintf(out, "%9s %6s  ", times[i] ? amount_text(metric, times[i]).text : "",
                times[i] ? share_text(times[i], whole_ns).text : "");
    }
}

static void print_indent(FILE *out, uint32_t level)
{
    fprintf(out, "%*s", 2 * (int)(level < MAX_INDENT_LEVELS ? level : MAX_INDENT_LEVELS), "");
    if (level >= MAX_INDENT_LEVELS) {
        fprintf(out, "[%" PRIu32 "] ", level);
    }
}

static void print_row(FILE *out, const struct prof_node *node, const struct prof_node *root,
                      const struct row_options *options)
{
    enum row_layout layout = options->layout;
    bool is_flat = layout == ROWS_FLAT || layout == ROWS_LINES;
    uint64_t amounts[] = {node->total_ns, node->self_ns};
    double variances[] = {node->total_variance, node->self_variance};
    rows_print_amount(out, options->metric, amounts[is_flat], root->total_ns, variances[is_flat]);
    if (layout != ROWS_CALLERS) {
        rows_print_amount(out, options->metric, amounts[!is_flat], root->total_ns,
                          variances[!is_flat]);
    }
    print_indent(out, node->depth - 1);
    if (node->file[0]) {
        print_function_name(out, node->function, options->has_full_names);
        print_file_and_line(out, node->file, node->line);
    } else {
        print_function(out, node->function, options->has_full_names);
    }
    fputc('\n', out);
}

void rows_print(FILE *out, const struct prof_node *root, const struct row_options *options)
{
    static const char *const headings[][3] = {
        [ROWS_FLAT] = {"self", "total", "function"},
        [ROWS_LINES] = {"self", "total", "function and line"},
        [ROWS_TREE] = {"total", "self", "function, with its callees below it"},
        [ROWS_CALLERS] = {"total", NULL, "function, with its callers below it"},
    };
    if (!root->first_child) {
        return;
    }
    for (size_t i = 0; i < 2 && headings[options->layout][i]; i++) {
        rows_print_heading(out, options->metric, headings[options->layout][i]);
    }
    fprintf(out, "%s\n", headings[options->layout][2]);
    struct row_walk walk = walk_begin(root, options);
    for (const struct prof_node *node; !ferror(out) && (node = walk_next(&walk));) {
        print_row(out, node, root, options);
    }
    if (walk.next) {
        fputs("(There are more rows; --limit 0 shows them.)\n", out);
    }
    if (walk.has_hidden_small) {
        fprintf(out, "(Rows under %g%% are hidden; --min-share 0 shows them.)\n",
                options->min_share);
    }
}

static void write_other_names(struct json *json, const char *names)
{
    if (!names[0]) {
        return;
    }
    json_open(json, "other_names", '[');
    for (const char *end; (end = strchr(names, '\n')); names = end + 1) {
        size_t size = (size_t)(end - names);
        char *name = memcpy(pool_alloc(size + 1, 1), names, size);
        json_text(json, NULL, name);
        pool_free(name);
    }
    json_close(json, ']');
}

void rows_write_json(struct json *json, const struct prof_node *root,
                     const struct row_options *options)
{
    static const char *const kind_names[] = {[PROF_CODE_NATIVE] = "native",
                                             [PROF_CODE_JIT] = "jit",
                                             [PROF_CODE_SCRIPT] = "script",
                                             [PROF_CODE_MARKER] = "marker"};
    bool is_by_line = options->layout == ROWS_LINES;
    struct row_walk walk = walk_begin(root, options);
    for (const struct prof_node *node; !ferror(json->out) && (node = walk_next(&walk));) {
        const struct prof_function *function = node->function;
        json_open(json, NULL, '{');
        json_text(json, "name", function->name);
        write_other_names(json, function->other_names);
        json_text(json, "kind", kind_names[function->kind]);
        json_text(json, "module", function->module ? function->module->path : "");
        json_text(json, "file", is_by_line ? node->file : function->file);
        json_number(json, "line", is_by_line ? node->line : function->line);
        json_number(json, "depth", node->depth - 1);
        enum metric metric = options->metric;
        json_number(json, amount_key(metric, "self").text, node->self_ns);
        json_number(json, amount_key(metric, "total").text, node->total_ns);
        if (metric_is_of_heap(metric)) {
            json_number(json, amount_key(metric, "self_error").text,
                        error_of_variance(node->self_variance));
            json_number(json, amount_key(metric, "total_error").text,
                        error_of_variance(node->total_variance));
        }
        json_close(json, '}');
    }
}
