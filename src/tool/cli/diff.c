/* prof diff: what got slower or faster between two runs, beyond the sampling error. */
#include "base/pool.h"
#include "command/input.h"
#include "command/message.h"
#include "command/names.h"
#include "command/output.h"
#include "export/comparison.h"
#include "text/quantity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_PER_LIST = 20 };

static const char *format_name;
static const char *output_path;
static const char *limit_text;
static bool shows_all;
static bool has_full_names;

struct row {
    const struct prof_function *function;
    const struct change *change;
    bool is_significant;
};

struct diff {
    const char *const *names;
    struct export_source sources[RUN_COUNT];
    struct comparison comparison;
    bool is_html;
    double limit_percent;
};

static struct short_text amount_text(double ns)
{
    return duration_text(fabs(ns) < 0x1p64 ? (uint64_t)fabs(ns) : UINT64_MAX);
}

static struct short_text change_text(const struct change *change)
{
    struct short_text result = {"0"};
    double ns = change_ns(change);
    if (ns != 0) {
        snprintf(result.text, sizeof result.text, "%c%.40s", ns > 0 ? '+' : '-',
                 amount_text(ns).text);
    }
    return result;
}

static struct short_text error_text(const struct comparison *comparison,
                                    const struct change *change)
{
    return amount_text(change_error_ns(comparison, change));
}

static struct short_text ratio_text(const struct change *change)
{
    struct short_text result;
    if (change->ns[RUN_BEFORE] == 0 || change->ns[RUN_AFTER] == 0) {
        snprintf(result.text, sizeof result.text, change_ns(change) > 0 ? "new" : "gone");
    } else {
        snprintf(result.text, sizeof result.text, "%+.0f%%",
                 100 * change_ns(change) / (double)change->ns[RUN_BEFORE]);
    }
    return result;
}

static int by_importance(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->is_significant != b->is_significant) {
        return a->is_significant ? -1 : 1;
    }
    double difference = fabs(change_ns(b->change)) - fabs(change_ns(a->change));
    if (difference != 0) {
        return difference < 0 ? -1 : 1;
    }
    return strcmp(a->function->name, b->function->name);
}

/* The changes worth listing, the largest first. With callees, those are the ones that the list of
 * own time does not explain. */
static struct row *list_changes(const struct comparison *comparison, bool with_callees,
                                size_t *count)
{
    struct row *rows = pool_alloc(comparison->tree.places.count, sizeof *rows);
    *count = 0;
    for (uint32_t i = 0; i < comparison->tree.places.count; i++) {
        const struct function_change *entry = &comparison->functions[i];
        const struct change *change = with_callees ? &entry->total : &entry->own;
        bool has_callees = entry->total.variance != entry->own.variance;
        bool has_time = with_callees ? has_callees : change->variance > 0;
        bool is_significant = change_is_significant(comparison, change);
        if (has_time && (is_significant || shows_all)) {
            rows[(*count)++] = (struct row){entry->function, change, is_significant};
        }
    }
    qsort(rows, *count, sizeof *rows, by_importance);
    return rows;
}

static void print_row(FILE *out, const struct comparison *comparison, const struct row *row)
{
    const struct change *change = row->change;
    fprintf(out, "%10s %9s %7s %10s %10s  ", change_text(change).text,
            error_text(comparison, change).text,
            row->is_significant ? ratio_text(change).text : "noise",
            duration_text(change->ns[RUN_BEFORE]).text, duration_text(change->ns[RUN_AFTER]).text);
    print_function_name(out, row->function, has_full_names);
    fputc('\n', out);
}

/* Returns whether any of the changes is significant. */
static bool print_list(FILE *out, const struct comparison *comparison, bool with_callees)
{
    size_t count;
    struct row *rows = list_changes(comparison, with_callees, &count);
    size_t shown = shows_all || count < ROWS_PER_LIST ? count : ROWS_PER_LIST;
    if (count > 0) {
        fprintf(out, "\n%10s %9s %7s %10s %10s  %s\n", "change", "error", "", "before", "after",
                with_callees ? "with callees" : "own time");
    }
    for (size_t i = 0; i < shown; i++) {
        print_row(out, comparison, &rows[i]);
    }
    if (shown < count) {
        fprintf(out, "and %zu more; --all lists them\n", count - shown);
    }
    return count > 0 && rows[0].is_significant;
}

static void print_comparison(FILE *out, const struct comparison *comparison, bool is_wall)
{
    const struct change *whole = &comparison->whole;
    bool is_significant = change_is_significant(comparison, whole);
    fprintf(out, "%s time: %s before, %s after: %s +/- %s (%s)\n", is_wall ? "Wall" : "CPU",
            duration_text(whole->ns[RUN_BEFORE]).text, duration_text(whole->ns[RUN_AFTER]).text,
            change_text(whole).text, error_text(comparison, whole).text,
            is_significant ? ratio_text(whole).text : "within sampling error");
    bool is_in_functions = print_list(out, comparison, false);
    is_in_functions |= print_list(out, comparison, true);
    if (!is_in_functions) {
        fputs(is_significant ? "\nNo one function changed by more than its sampling error.\n"
                             : "\nNo significant change.\n",
              out);
    }
}

static bool exceeds_limit(const struct diff *diff, const char *what, const struct change *change)
{
    const struct comparison *comparison = &diff->comparison;
    double percent = 100 * change_ns(change) / (double)comparison->whole.ns[RUN_BEFORE];
    if (percent <= diff->limit_percent || !change_is_significant(comparison, change)) {
        return false;
    }
    say("%s grew by %s +/- %s, which is %.1f%% of the time before; the limit is %g%%", what,
        amount_text(change_ns(change)).text, error_text(comparison, change).text, percent,
        diff->limit_percent);
    return true;
}

static int check_limit(const struct diff *diff)
{
    const struct comparison *comparison = &diff->comparison;
    bool has_failed = exceeds_limit(diff, "the total", &comparison->whole);
    for (uint32_t i = 0; i < comparison->tree.places.count; i++) {
        const struct function_change *entry = &comparison->functions[i];
        has_failed |= exceeds_limit(diff, entry->function->name, &entry->own);
    }
    double error_percent = 100 * change_error_ns(comparison, &comparison->whole) /
                           (double)comparison->whole.ns[RUN_BEFORE];
    if (!has_failed && error_percent > diff->limit_percent) {
        warn_user("the total's sampling error is %.1f%%, so a growth of %g%% can go unseen; "
                  "record for longer, or with a higher --hz",
                  error_percent, diff->limit_percent);
    }
    return has_failed ? STATUS_FAILED : STATUS_DONE;
}

static bool parse_percent(const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    return end != text && strcmp(end, "%") == 0 && isfinite(*percent) && *percent >= 0;
}

static int parse_arguments(const struct invocation *invocation, struct diff *diff)
{
    const struct command *command = invocation->command;
    if (invocation->operand_count != RUN_COUNT) {
        return usage_error(command, "name two logs, BEFORE and AFTER");
    }
    diff->names = input_logs(invocation);
    if (strcmp(diff->names[RUN_BEFORE], "-") == 0 && strcmp(diff->names[RUN_AFTER], "-") == 0) {
        return usage_error(command, "only one of the logs can be standard input");
    }
    const char *suffix = output_path ? strrchr(output_path, '.') : NULL;
    const char *format = format_name;
    if (!format) {
        format = suffix && strcmp(suffix, ".html") == 0 ? "html" : "text";
    }
    diff->is_html = strcmp(format, "html") == 0;
    if (!diff->is_html && strcmp(format, "text") != 0) {
        return usage_error(command, "there is no format '%s'; choose text or html", format);
    }
    if (limit_text && !parse_percent(limit_text, &diff->limit_percent)) {
        return usage_error(command, "--fail-over takes a percentage such as 5%%, not '%s'",
                           limit_text);
    }
    return STATUS_DONE;
}

static int compare(const struct invocation *invocation, struct diff *diff)
{
    struct output output;
    int status = output_open(&output, output_path, invocation, false);
    if (status != STATUS_DONE) {
        return status;
    }
    if (comparison_load(&diff->comparison, diff->sources) < 0) {
        status = fail_reading();
    } else if (diff->is_html) {
        comparison_write_html(output.file, &diff->comparison, diff->sources, diff->names);
    } else {
        progress_clear();
        print_comparison(output.file, &diff->comparison, diff->sources[RUN_BEFORE].is_wall);
    }
    status = output_close(&output, status);
    for (size_t run = 0; run < RUN_COUNT && status == STATUS_DONE; run++) {
        if (diff->comparison.whole.ns[run] > 0) {
            continue;
        }
        if (limit_text) {
            status = fail_with("%s has no time to compare, so --fail-over cannot pass",
                               diff->names[run]);
        } else {
            warn_user("%s has no time to compare", diff->names[run]);
        }
    }
    if (status == STATUS_DONE && limit_text) {
        status = check_limit(diff);
    }
    return status;
}

static int run_diff(const struct invocation *invocation)
{
    struct diff diff = {0};
    int status = parse_arguments(invocation, &diff);
    for (size_t run = 0; run < RUN_COUNT && status == STATUS_DONE; run++) {
        struct invocation one_log = *invocation;
        one_log.operands = (char *[]){invocation->operands[run], NULL};
        one_log.operand_count = 1;
        diff.sources[run].is_wall = invocation->read_flags & PROF_READ_WALL;
        status = input_open(&one_log, 0, &diff.sources[run].reader);
    }
    return status ? status : compare(invocation, &diff);
}

const struct command diff_command = {
    .name = "diff",
    .summary = "show what got slower or faster between two runs",
    .usage = "[OPTIONS] [FILTERS] BEFORE AFTER",
    .details = "Compares absolute time, so both runs should do the same work. Functions are\n"
               "matched by name. A change is listed only if it exceeds its sampling error.\n"
               "--fail-over exits with status 1 if the total, or a function's own time, grew\n"
               "significantly and by more than PERCENT of BEFORE's total.",
    .example = "prof diff before.log after.log\n"
               "prof diff --fail-over 5% -o diff.html before.log after.log",
    .options =
        (const struct command_option[]){
            {"format", 'f', "FORMAT", "text, or html for a differential flame graph", &format_name,
             NULL},
            OUTPUT_OPTION(output_path),
            {"fail-over", 0, "PERCENT", "fail on a growth of more than this, such as 5%",
             &limit_text, NULL},
            {"all", 'a', NULL, "list every function, noise too", NULL, &shows_all},
            {"full-names", 0, NULL, "do not shorten long C++ and Rust names", NULL,
             &has_full_names},
            {0},
        },
    .reads_logs = true,
    .run = run_diff,
};
