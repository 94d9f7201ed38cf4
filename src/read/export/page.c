#include "export/page.h"

struct json page_begin(FILE *out)
{
    struct json json = {.out = out, .is_compact = true};
    fputs((const char *)page_start, out);
    json_open(&json, NULL, '{');
    return json;
}

void page_finish(struct json *json)
{
    json_close(json, '}');
    fputs((const char *)page_end, json->out);
}

static void write_function(struct json *json, const struct prof_function *function)
{
    json_open(json, NULL, '[');
    json_inert(json, NULL, function->name);
    json_number(json, NULL, function->kind);
    json_inert(json, NULL, function->module ? function->module->name : "");
    if (function->line > 0) {
        json_format(json, NULL, "%s:%u", function->file, function->line);
    } else {
        json_inert(json, NULL, function->file);
    }
    json_close(json, ']');
}

void page_write_stacks(struct json *json, const struct stack_tree *tree,
                       const struct prof_function *const *functions)
{
    static const struct prof_function root = {.name = "all", .kind = PROF_CODE_MARKER, .file = ""};
    json_open(json, "functions", '[');
    write_function(json, &root);
    for (uint32_t i = 0; i < tree->places.count; i++) {
        write_function(json, functions[i]);
    }
    json_close(json, ']');

    uint32_t count = tree->nodes.count;
    json_open(json, "tree", '{');
    JSON_NUMBERS(json, "up", i, count, i - stack_tree_node(tree, i).parent);
    JSON_NUMBERS(json, "func", i, count, i == 0 ? 0 : stack_tree_node(tree, i).place + 1);
    json_close(json, '}');
}
