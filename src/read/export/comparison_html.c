/* The HTML view of a comparison. */
#include "base/pool.h"
#include "export/comparison.h"
#include "export/page.h"

#include <math.h>

static void write_warnings(struct json *json, const struct comparison *comparison)
{
    json_open(json, "warnings", '[');
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct run *run = &comparison->runs[i];
        for (uint32_t j = 0; j < run->source.caveats.count; j++) {
            json_format(json, NULL, "%s: %s", run->name, (const char *)run->source.caveats.rows[j]);
        }
    }
    json_close(json, ']');
}

static void write_title(struct json *json, const struct comparison *comparison)
{
    const char *names[SIDE_COUNT] = {"", ""};
    for (size_t i = comparison->run_count; i-- > 0;) {
        names[comparison->runs[i].side] = comparison->runs[i].name;
    }
    json_format(json, "title", "%s%s \u2192 %s%s", names[BEFORE],
                comparison->side_counts[BEFORE] > 1 ? ", \u2026" : "", names[AFTER],
                comparison->side_counts[AFTER] > 1 ? ", \u2026" : "");
}

/* The page adds up stacks' variances as if they were independent. Noise that they share, as when a
 * whole run is slow, shows in the total, and widens every error accordingly. */
static double page_sigmas(const struct comparison *comparison)
{
    double sum = 0;
    for (uint32_t i = 0; i < comparison->tree.nodes.count; i++) {
        sum += change_variance(comparison, &comparison->nodes[i]);
    }
    double whole = change_variance(comparison, &comparison->whole);
    return comparison->sigmas * (whole > sum ? sqrt(whole / sum) : 1);
}

static void write_changes(struct json *json, const struct comparison *comparison, bool is_wall)
{
    uint32_t count = comparison->tree.nodes.count;
    json_open(json, "comparison", '{');
    json_boolean(json, "wall", is_wall);
    json_double(json, "sigmas", page_sigmas(comparison));
    json_double(json, "totalError", change_error_ns(comparison, &comparison->whole));
    JSON_NUMBERS(json, "before", i, count, (uint64_t)comparison->nodes[i].ns[BEFORE]);
    JSON_NUMBERS(json, "after", i, count, (uint64_t)comparison->nodes[i].ns[AFTER]);
    JSON_ARRAY(json, "variance", i, count,
               json_double(json, NULL, change_variance(comparison, &comparison->nodes[i])));
    json_close(json, '}');
}

void comparison_write_html(FILE *out, const struct comparison *comparison)
{
    const struct export_source *source = &comparison->runs[0].source;
    uint32_t count = comparison->tree.places.count;
    const struct prof_function **functions = pool_alloc(count, sizeof(void *));
    for (uint32_t i = 0; i < count; i++) {
        functions[i] = comparison->functions[i].function;
    }
    struct json json = page_begin(out, source);
    write_title(&json, comparison);
    write_warnings(&json, comparison);
    page_write_stacks(&json, &comparison->tree, functions);
    write_changes(&json, comparison, source->metric == METRIC_WALL);
    page_finish(&json, "");
}
