#include "export/page.h"

#include "export/packed_text.h"
#include "export/short_names.h"

#include <string.h>

struct json page_begin(FILE *out, const struct export_source *source)
{
    struct json json = {.out = out, .is_compact = true};
    fputs((const char *)page_start, out);
    json_open(&json, NULL, '{');
    json_inert(&json, "filters", source->filters ? source->filters : "");
    json_text(&json, "metric", metrics[source->metric].name);
    return json;
}

void page_finish(struct json *json, const char *pieces)
{
    json_close(json, '}');
    fputs((const char *)page_middle, json->out);
    fputs(pieces, json->out);
    fputs((const char *)page_end, json->out);
}

static void write_function(struct json *json, const struct prof_function *function,
                           struct short_names *names)
{
    const char *shortened = short_names_get(names, function->name);
    json_open(json, NULL, '[');
    json_inert(json, NULL, function->name);
    json_number(json, NULL, function->kind);
    json_inert(json, NULL, function->module ? function->module->name : "");
    json_inert(json, NULL, function->file);
    json_number(json, NULL, function->line);
    json_inert(json, NULL, strcmp(shortened, function->name) == 0 ? "" : shortened);
    for (const char *name = function->other_names, *end; (end = strchr(name, '\n'));
         name = end + 1) {
        json_format(json, NULL, "%.*s", (int)(end - name), name);
    }
    json_close(json, ']');
}

void page_write_stacks(struct json *json, const struct stack_tree *tree,
                       const struct prof_function *const *functions)
{
    static const struct prof_function root = {
        .name = "all", .kind = PROF_CODE_MARKER, .file = "", .other_names = ""};
    struct table distinct = {0};
    JSON_NUMBERS(json, "siteFunctions", i, tree->places.count + 1,
                 table_add_pointer(&distinct, i == 0 ? &root : functions[i - 1]));
    struct short_names names = {0};
    for (uint32_t i = 0; i < distinct.count; i++) {
        short_names_add(&names, ((const struct prof_function *)table_pointer(&distinct, i))->name);
    }
    JSON_ARRAY(json, "functions", i, distinct.count,
               write_function(json, table_pointer(&distinct, i), &names));

    uint32_t count = tree->nodes.count;
    json_open(json, "stacks", '{');
    PACKED_COLUMN(json, "up", i, count, i - stack_tree_node(tree, i).parent);
    PACKED_COLUMN(json, "site", i, count, i == 0 ? 0 : stack_tree_node(tree, i).place + 1);
    json_close(json, '}');
}
