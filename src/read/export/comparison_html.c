/* The HTML view of a comparison. */
#include "base/pool.h"
#include "export/comparison.h"
#include "export/page.h"

static void write_warnings(struct json *json, const struct export_source sources[RUN_COUNT],
                           const char *const names[RUN_COUNT])
{
    json_open(json, "warnings", '[');
    for (size_t run = 0; run < RUN_COUNT; run++) {
        const struct table *caveats = &sources[run].caveats;
        for (uint32_t i = 0; i < caveats->count; i++) {
            json_format(json, NULL, "%s: %s", names[run], (const char *)caveats->rows[i]);
        }
    }
    json_close(json, ']');
}

static void write_changes(struct json *json, const struct comparison *comparison, bool is_wall)
{
    uint32_t count = comparison->tree.nodes.count;
    json_open(json, "comparison", '{');
    json_boolean(json, "wall", is_wall);
    json_double(json, "sigmas", comparison->sigmas);
    JSON_NUMBERS(json, "before", i, count, comparison->nodes[i].ns[RUN_BEFORE]);
    JSON_NUMBERS(json, "after", i, count, comparison->nodes[i].ns[RUN_AFTER]);
    JSON_ARRAY(json, "variance", i, count, json_double(json, NULL, comparison->nodes[i].variance));
    json_close(json, '}');
}

void comparison_write_html(FILE *out, const struct comparison *comparison,
                           const struct export_source sources[RUN_COUNT],
                           const char *const names[RUN_COUNT])
{
    uint32_t count = comparison->tree.places.count;
    const struct prof_function **functions = pool_alloc(count, sizeof(void *));
    for (uint32_t i = 0; i < count; i++) {
        functions[i] = comparison->functions[i].function;
    }
    struct json json = page_begin(out);
    json_format(&json, "title", "%s \u2192 %s", names[RUN_BEFORE], names[RUN_AFTER]);
    write_warnings(&json, sources, names);
    page_write_stacks(&json, &comparison->tree, functions);
    write_changes(&json, comparison, sources[RUN_BEFORE].is_wall);
    page_finish(&json);
}
