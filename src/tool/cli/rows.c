#include "cli/rows.h"

#include "command/names.h"
#include "text/quantity.h"

#include <inttypes.h>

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

static void print_time(FILE *out, uint64_t ns, const struct prof_node *root)
{
    fprintf(out, "%9s %6s  ", duration_text(ns).text, share_text(ns, root->total_ns).text);
}

void rows_print_times(FILE *out, uint64_t self_ns, uint64_t total_ns, uint64_t whole_ns)
{
    uint64_t times[] = {self_ns, total_ns};
    for (size_t i = 0; i < 2; i++) {
        fprintf(out, "%9s %6s  ", times[i] ? duration_text(times[i]).text : "",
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
    print_time(out, is_flat ? node->self_ns : node->total_ns, root);
    if (layout != ROWS_CALLERS) {
        print_time(out, is_flat ? node->total_ns : node->self_ns, root);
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
    static const char *const headings[] = {
        [ROWS_FLAT] = "     self             total         function",
        [ROWS_LINES] = "     self             total         function and line",
        [ROWS_TREE] = "    total              self         function, with its callees below it",
        [ROWS_CALLERS] = "    total         function, with its callers below it",
    };
    if (!root->first_child) {
        return;
    }
    fprintf(out, "%s\n", headings[options->layout]);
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
        json_text(json, "kind", kind_names[function->kind]);
        json_text(json, "module", function->module ? function->module->path : "");
        json_text(json, "file", is_by_line ? node->file : function->file);
        json_number(json, "line", is_by_line ? node->line : function->line);
        json_number(json, "depth", node->depth - 1);
        json_number(json, "self_ns", node->self_ns);
        json_number(json, "total_ns", node->total_ns);
        json_close(json, '}');
    }
}
