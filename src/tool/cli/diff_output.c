#include "cli/diff_output.h"

#include "base/compare.h"
#include "cli/summary.h"
#include "command/names.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_PER_LIST = 20 };

struct row {
    const struct prof_function *function;
    const struct change *change;
    bool is_significant;
};

double diff_percent(const struct comparison *comparison, double ns)
{
    return 100 * ns / comparison->whole.ns[BEFORE];
}

bool diff_exceeds_limit(const struct comparison *comparison, const struct change *change,
                        const struct diff_options *options)
{
    return diff_percent(comparison, change_ns(change)) > options->limit_percent &&
           change_is_significant(comparison, change);
}

double diff_function_error_ns(const struct comparison *comparison)
{
    double ns = 0;
    for (uint32_t i = 0; i < comparison->tree.places.count; i++) {
        ns = fmax(ns, change_error_ns(comparison, &comparison->functions[i].own));
    }
    return ns;
}

static uint64_t whole_ns(double ns)
{
    return fabs(ns) < 0x1p64 ? (uint64_t)round(fabs(ns)) : UINT64_MAX;
}

struct short_text diff_amount_text(const struct comparison *comparison, double ns)
{
    return amount_text(comparison_metric(comparison), whole_ns(ns));
}

static struct short_text change_text(const struct comparison *comparison,
                                     const struct change *change)
{
    struct short_text result = {"0"};
    double ns = change_ns(change);
    if (whole_ns(ns) != 0) {
        snprintf(result.text, sizeof result.text, "%c%.40s", ns > 0 ? '+' : '-',
                 diff_amount_text(comparison, ns).text);
    }
    return result;
}

static struct short_text error_text(const struct comparison *comparison,
                                    const struct change *change)
{
    return diff_amount_text(comparison, change_error_ns(comparison, change));
}

static struct short_text ratio_text(const struct change *change)
{
    struct short_text result;
    if (change->ns[BEFORE] == 0 || change->ns[AFTER] == 0) {
        snprintf(result.text, sizeof result.text, change_ns(change) > 0 ? "new" : "gone");
    } else if (change->ns[AFTER] >= 100 * change->ns[BEFORE]) {
        snprintf(result.text, sizeof result.text, "x%.0f", change->ns[AFTER] / change->ns[BEFORE]);
    } else {
        snprintf(result.text, sizeof result.text,
                 fabs(change_ns(change)) < change->ns[BEFORE] / 10 ? "%+.1f%%" : "%+.0f%%",
                 100 * change_ns(change) / change->ns[BEFORE]);
    }
    return result;
}

static int by_importance(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    int by_size = COMPARE(fabs(change_ns(b->change)), fabs(change_ns(a->change)));
    return then_by(b->is_significant - a->is_significant,
                   then_by(by_size, strcmp(a->function->name, b->function->name)));
}

/* The changes worth listing, the largest first. With callees, those are the ones that the list of
 * own time does not explain. */
static struct row *list_changes(const struct comparison *comparison, bool with_callees,
                                bool shows_all, size_t *count)
{
    struct row *rows = pool_alloc(comparison->tree.places.count, sizeof *rows);
    *count = 0;
    for (uint32_t i = 0; i < comparison->tree.places.count; i++) {
        const struct function_change *entry = &comparison->functions[i];
        const struct change *change = with_callees ? &entry->total : &entry->own;
        bool has_time = with_callees ? entry->has_callees : change->sampling > 0;
        bool is_significant = change_is_significant(comparison, change);
        if (has_time && (is_significant || shows_all)) {
            rows[(*count)++] = (struct row){entry->function, change, is_significant};
        }
    }
    qsort(rows, *count, sizeof *rows, by_importance);
    return rows;
}

static const char *side_name(const struct comparison *comparison, enum side side)
{
    static const char *const names[][SIDE_COUNT] = {{"before", "after"}, {"others", "slow"}};
    return names[comparison->is_per_pass][side];
}

static void print_row(FILE *out, const struct comparison *comparison, const struct row *row,
                      bool has_full_names)
{
    const struct change *change = row->change;
    fprintf(out, "%10s %9s %7s %10s %10s  ", change_text(comparison, change).text,
            error_text(comparison, change).text,
            row->is_significant ? ratio_text(change).text : "noise",
            diff_amount_text(comparison, change->ns[BEFORE]).text,
            diff_amount_text(comparison, change->ns[AFTER]).text);
    print_function_name(out, row->function, has_full_names);
    fputc('\n', out);
}

/* Returns whether any of the changes is significant. */
static bool print_list(FILE *out, const struct comparison *comparison,
                       const struct diff_options *options, bool with_callees)
{
    size_t count;
    struct row *rows = list_changes(comparison, with_callees, options->shows_all, &count);
    size_t shown = options->shows_all || count < ROWS_PER_LIST ? count : ROWS_PER_LIST;
    if (count > 0) {
        fprintf(out, "\n%10s %9s %7s %10s %10s  %s %s\n", "change", "error", "",
                side_name(comparison, BEFORE), side_name(comparison, AFTER),
                with_callees ? "with" : "own",
                with_callees ? "callees" : metrics[comparison_metric(comparison)].noun);
    }
    for (size_t i = 0; i < shown; i++) {
        print_row(out, comparison, &rows[i], options->has_full_names);
    }
    if (shown < count) {
        fprintf(out, "and %zu more; --all lists them\n", count - shown);
    }
    return count > 0 && rows[0].is_significant;
}

/* The total is measured, and so can show a change that sampling cannot place. */
static void print_likeliest(FILE *out, const struct comparison *comparison,
                            const struct diff_options *options)
{
    size_t count;
    const struct row *rows = list_changes(comparison, false, true, &count);
    fprintf(out, "\nNo one function changed by more than its error; a %s would narrow that.\n",
            metric_is_of_heap(comparison_metric(comparison)) ? "smaller --heap-interval"
                                                             : "higher --hz");
    for (size_t i = 0; i < count && !options->shows_all; i++) {
        if (change_ns(rows[i].change) * change_ns(&comparison->whole) > 0) {
            fputs("The likeliest is ", out);
            print_function_name(out, rows[i].function, options->has_full_names);
            fprintf(out, ": %s +/- %s.\n", change_text(comparison, rows[i].change).text,
                    error_text(comparison, rows[i].change).text);
            break;
        }
    }
}

void diff_print(FILE *out, const struct comparison *comparison, const struct diff_options *options)
{
    for (size_t i = 0; i < comparison->run_count; i++) {
        names_tell_apart(comparison->runs[i].source.reader);
    }
    const struct change *whole = &comparison->whole;
    bool is_significant = change_is_significant(comparison, whole);
    fprintf(out,
            comparison->is_per_pass
                ? "%s of a pass: %s in the others, %s in the slow: %s +/- %s (%s)\n"
                : "%s: %s before, %s after: %s +/- %s (%s)\n",
            metrics[comparison_metric(comparison)].title,
            diff_amount_text(comparison, whole->ns[BEFORE]).text,
            diff_amount_text(comparison, whole->ns[AFTER]).text,
            change_text(comparison, whole).text, error_text(comparison, whole).text,
            is_significant ? ratio_text(whole).text : "within the error");
    if (comparison_has_spread(comparison)) {
        fprintf(out, "%s are means of %zu run%s before and %zu after.\n",
                metric_is_of_heap(comparison_metric(comparison)) ? "Amounts" : "Times",
                comparison->side_counts[BEFORE], plural(comparison->side_counts[BEFORE]),
                comparison->side_counts[AFTER]);
    }
    if (comparison->is_per_pass) {
        fprintf(out, "Times are means of %" PRIu64 " slow and %" PRIu64 " other passes.\n",
                comparison->runs[AFTER].pass_count, comparison->runs[BEFORE].pass_count);
    }
    bool is_in_functions = print_list(out, comparison, options, false);
    bool is_in_callers = print_list(out, comparison, options, true);
    if (is_significant && !is_in_functions) {
        print_likeliest(out, comparison, options);
    } else if (!is_in_functions && !is_in_callers) {
        fputs("\nNo significant change.\n", out);
    }
}

static void write_change(struct json *json, const struct comparison *comparison,
                         const struct change *change)
{
    json_number(json, amount_key(comparison_metric(comparison), "before").text,
                whole_ns(change->ns[BEFORE]));
    json_number(json, amount_key(comparison_metric(comparison), "after").text,
                whole_ns(change->ns[AFTER]));
    json_number(json, amount_key(comparison_metric(comparison), "error").text,
                whole_ns(change_error_ns(comparison, change)));
    json_boolean(json, "significant", change_is_significant(comparison, change));
}

static void write_list(struct json *json, const struct comparison *comparison,
                       const struct diff_options *options, bool with_callees)
{
    size_t count;
    const struct row *rows = list_changes(comparison, with_callees, options->shows_all, &count);
    JSON_ARRAY(json, with_callees ? "with_callees" : "own", i, count, {
        json_open(json, NULL, '{');
        json_text(json, "name", rows[i].function->name);
        write_change(json, comparison, rows[i].change);
        json_boolean(json, "over_limit",
                     !with_callees && diff_exceeds_limit(comparison, rows[i].change, options));
        json_close(json, '}');
    });
}

void diff_write_json(struct json *json, const struct comparison *comparison,
                     const struct diff_options *options)
{
    metric_write_json(json, comparison_metric(comparison));
    json_number(json, "runs_before", comparison->side_counts[BEFORE]);
    json_number(json, "runs_after", comparison->side_counts[AFTER]);
    if (comparison->is_per_pass) {
        json_number(json, "other_passes", comparison->runs[BEFORE].pass_count);
        json_number(json, "slow_passes", comparison->runs[AFTER].pass_count);
    }
    json_double(json, "limit_percent", options->limit_percent);
    json_number(json, amount_key(comparison_metric(comparison), "function_error").text,
                whole_ns(diff_function_error_ns(comparison)));
    json_open(json, "total", '{');
    write_change(json, comparison, &comparison->whole);
    json_boolean(json, "over_limit", diff_exceeds_limit(comparison, &comparison->whole, options));
    json_close(json, '}');
    write_list(json, comparison, options, false);
    write_list(json, comparison, options, true);
}
