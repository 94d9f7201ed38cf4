/* prof report: where the time went, as text or JSON. */
#include "cli/functions.h"
#include "cli/passes.h"
#include "cli/rows.h"
#include "cli/stalls.h"
#include "cli/summary.h"
#include "cli/view.h"
#include "command/input.h"
#include "command/message.h"
#include "command/output.h"
#include "text/inert.h"
#include "text/quantity.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TERMINAL_ROWS = 30, ROWS_PER_GROUP = 10, TERMINAL_GROUPS = 10 };
#define TREE_MIN_SHARE 0.5

static struct {
    bool tree;
    bool lines;
    bool regions;
    bool json;
    bool full_names;
    const char *callers;
    const char *stalls;
    const char *slowest;
    const char *by;
    const char *limit;
    const char *min_share;
    const char *output;
} asked;

struct report {
    FILE *out;
    struct json *json; /* NULL for text */
    struct row_options rows;
    struct function_choice callee;
    size_t group_limit; /* on those whose rows are shown */
};

static void show_rows(const struct report *report, const struct prof_node *root)
{
    if (report->json) {
        rows_write_json(report->json, root, &report->rows);
    } else {
        rows_print(report->out, root, &report->rows);
    }
}

static int show_callers(const struct report *report, prof_profile *profile,
                        const struct prof_node *flat)
{
    for (const struct prof_node *row = flat->first_child; row; row = row->next) {
        const struct prof_node *callers;
        if (!function_is_chosen(&report->callee, row->function)) {
            continue;
        }
        if (prof_profile_callers(profile, row->function, &callers) < 0) {
            return fail_reading();
        }
        show_rows(report, callers);
    }
    return STATUS_DONE;
}

static int show_view(const struct report *report, prof_profile *profile)
{
    static const enum prof_view views[] = {[ROWS_FLAT] = PROF_VIEW_FLAT,
                                           [ROWS_LINES] = PROF_VIEW_LINES,
                                           [ROWS_TREE] = PROF_VIEW_TREE,
                                           [ROWS_CALLERS] = PROF_VIEW_FLAT};
    const struct prof_node *root;
    if (prof_profile_view(profile, views[report->rows.layout], &root) < 0) {
        return fail_reading();
    }
    if (report->rows.layout == ROWS_CALLERS) {
        return show_callers(report, profile, root);
    }
    show_rows(report, root);
    return STATUS_DONE;
}

static int write_view(const struct report *report, prof_profile *profile)
{
    json_open(report->json, "functions", '[');
    int status = show_view(report, profile);
    json_close(report->json, ']');
    return status;
}

static int write_groups(const struct report *report, prof_profile *profile)
{
    int status = STATUS_DONE;
    prof_profile *group;
    json_open(report->json, "groups", '[');
    for (size_t i = 0; status == STATUS_DONE && (group = prof_profile_group(profile, i)); i++) {
        json_open(report->json, NULL, '{');
        json_text(report->json, "name", prof_profile_name(group));
        totals_write_json(report->json, prof_profile_totals(group), report->rows.metric);
        status = write_view(report, group);
        json_close(report->json, '}');
    }
    json_close(report->json, ']');
    return status;
}

static int write_report(struct report report, const prof_reader *reader, prof_profile *profile)
{
    struct json json = {.out = report.out};
    report.json = &json;
    json_open(&json, NULL, '{');
    metric_write_json(&json, report.rows.metric);
    summary_write_json(&json, reader, profile, report.rows.metric);
    int status = asked.by ? write_groups(&report, profile) : write_view(&report, profile);
    json_close(&json, '}');
    return status;
}

static int print_groups(const struct report *report, prof_profile *profile)
{
    FILE *out = report->out;
    uint64_t total_ns = prof_profile_totals(profile)->weight_ns;
    rows_print_heading(out, report->rows.metric, "total");
    inert_print(out, asked.by);
    fputc('\n', out);
    prof_profile *group;
    for (size_t i = 0; (group = prof_profile_group(profile, i)) && !ferror(out); i++) {
        const struct prof_totals *totals = prof_profile_totals(group);
        rows_print_amount(out, report->rows.metric, totals->weight_ns, total_ns,
                          totals->weight_variance);
        inert_print(out, prof_profile_name(group));
        fputc('\n', out);
    }
    int status = STATUS_DONE;
    for (size_t i = 0; (group = prof_profile_group(profile, i)) && !ferror(out); i++) {
        if (i == report->group_limit) {
            fputs("\n(There are more groups; --limit 0 shows them.)\n", out);
            break;
        }
        fputs("\nWithin ", out);
        inert_print(out, prof_profile_name(group));
        fputs(":\n", out);
        if ((status = show_view(report, group)) != STATUS_DONE) {
            break;
        }
    }
    return status;
}

static int print_report(const struct report *report, const prof_reader *reader,
                        prof_profile *profile)
{
    summary_print(report->out, reader, profile, report->rows.metric);
    if (prof_profile_totals(profile)->weight_ns == 0) {
        return STATUS_DONE;
    }
    fputc('\n', report->out);
    return asked.by ? print_groups(report, profile) : show_view(report, profile);
}

static int parse_share(const struct invocation *invocation, double *share)
{
    char *end;
    *share = strtod(asked.min_share, &end);
    bool is_number = end != asked.min_share && (!*end || strcmp(end, "%") == 0);
    if (!is_number || !(*share >= 0 && *share <= 100)) {
        return usage_error(invocation->command, "--min-share takes a percentage, not '%s'",
                           asked.min_share);
    }
    return STATUS_DONE;
}

static void choose_defaults(struct report *report)
{
    bool is_nested = asked.tree || asked.callers;
    bool is_on_terminal = !asked.json && isatty(fileno(report->out));
    report->rows.layout = asked.lines ? ROWS_LINES : ROWS_FLAT;
    report->rows.limit = is_on_terminal && !is_nested ? TERMINAL_ROWS : SIZE_MAX;
    report->rows.has_full_names = asked.full_names;
    report->group_limit = is_on_terminal ? TERMINAL_GROUPS : SIZE_MAX;
    if (is_nested) {
        report->rows.layout = asked.tree ? ROWS_TREE : ROWS_CALLERS;
        report->rows.min_share = asked.json ? 0 : TREE_MIN_SHARE;
    } else if (asked.by && is_on_terminal) {
        report->rows.limit = ROWS_PER_GROUP;
    }
}

static int configure(const struct invocation *invocation, struct report *report)
{
    choose_defaults(report);
    report->rows.metric = invocation->metric;
    unsigned long limit = 0;
    int status = command_parse_number(invocation, "--limit", asked.limit, 0, INT_MAX, &limit);
    if (asked.limit) {
        report->rows.limit = report->group_limit = limit ? limit : SIZE_MAX;
    }
    return status || !asked.min_share ? status : parse_share(invocation, &report->rows.min_share);
}

static bool has_any_line(const prof_profile *profile)
{
    const struct prof_stack *stack;
    for (size_t i = 0; (stack = prof_profile_stack(profile, i, NULL)); i++) {
        if (stack->frame->line) {
            return true;
        }
    }
    return false;
}

static int show_report(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    struct report report = {.out = out};
    prof_profile *profile = NULL;
    int status = configure(invocation, &report);
    status = status ? status : input_load(invocation, reader, asked.by, &profile);
    if (status == STATUS_DONE && asked.callers) {
        status = function_choose(profile, asked.callers, &report.callee);
    }
    if (status == STATUS_DONE && asked.lines && prof_profile_totals(profile)->samples &&
        prof_reader_summarize(reader)->warnings == 0 && !has_any_line(profile)) {
        warn_user("no sample has a source line; compile with -g, or name the directory of the "
                  "debug files with --debug-dir");
    }
    if (status == STATUS_DONE) {
        status = asked.json ? write_report(report, reader, profile)
                            : print_report(&report, reader, profile);
    }
    return status;
}

static int show_stalls(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    struct report report = {.out = out};
    struct stall_options options = {.is_json = asked.json};
    int status = command_parse_duration(invocation, "--stalls", asked.stalls, 1, INT64_MAX,
                                        &options.shortest_ns);
    status = status ? status : configure(invocation, &report);
    options.limit = report.group_limit;
    return status == STATUS_DONE ? stalls_report(out, reader, &options) : status;
}

static int show_passes(const struct invocation *invocation, prof_reader *reader, FILE *out)
{
    struct report report = {.out = out};
    unsigned long count = 0;
    int status = command_parse_number(invocation, "--slowest", asked.slowest, 1, INT_MAX, &count);
    status = status ? status
                    : command_parse_duration(invocation, "--slower-than",
                                             command_filter(invocation, PROF_FILTER_SLOWER_THAN), 0,
                                             INT64_MAX, &(uint64_t){0});
    status = status ? status : configure(invocation, &report);
    struct pass_options options = {asked.by, asked.slowest ? count : report.rows.limit, asked.json,
                                   asked.full_names};
    return status ? status
                  : (asked.slowest ? slowest_report : regions_report)(out, invocation, reader,
                                                                      &options);
}

static int run_passes(const struct invocation *invocation)
{
    if (asked.tree || asked.callers || asked.lines || asked.stalls || asked.min_share ||
        (asked.slowest && (asked.regions || asked.by || asked.limit))) {
        return usage_error(invocation->command,
                           asked.slowest ? "--slowest goes with no other view, nor --by or --limit"
                                         : "--regions goes with no other view, nor --min-share");
    }
    if (metric_is_of_heap(invocation->metric)) {
        return usage_error(invocation->command,
                           "passes have only CPU and wall time; for the heap, use --by region");
    }
    struct invocation reading = *invocation;
    if (asked.slowest) {
        reading = command_without(&reading, PROF_FILTER_REGION);
        reading = command_without(&reading, PROF_FILTER_SLOWER_THAN);
    }
    prof_reader *reader;
    struct output output;
    int status = input_open(&reading, PROF_READ_SPANS, &reader);
    status = status ? status : output_open(&output, asked.output, invocation, false);
    return status ? status : output_close(&output, show_passes(invocation, reader, output.file));
}

static int run_report(const struct invocation *invocation)
{
    if (asked.regions || asked.slowest) {
        return run_passes(invocation);
    }
    if (asked.stalls && (asked.tree || asked.callers || asked.by || asked.min_share)) {
        return usage_error(invocation->command,
                           "--stalls does not go with --tree, --callers, --by or --min-share");
    }
    if (asked.stalls && metric_is_of_heap(invocation->metric)) {
        return usage_error(invocation->command, "--stalls is about time, not the heap");
    }
    if (asked.stalls) {
        unsigned flags = PROF_READ_WALL | (asked.lines ? PROF_READ_INLINES : 0);
        return view_run(invocation, flags, asked.output, false, show_stalls);
    }
    if (asked.tree + asked.lines + (asked.callers != NULL) > 1) {
        return usage_error(invocation->command, "choose one of --tree, --callers and --lines");
    }
    return view_run(invocation, asked.lines ? PROF_READ_INLINES : 0, asked.output, false,
                    show_report);
}

const struct command report_command = {
    .name = "report",
    .summary = "show where the time went",
    .usage = "[OPTIONS] [FILTERS] LOG...",
    .details =
        "A function's self time was spent in its own code; its total includes what it called.",
    .example = "prof report prof.log\n"
               "prof report --tree --region load prof.log\n"
               "prof report --metric live prof.log\n"
               "prof report --by label:route --from '5m ago' /var/log/prof",
    .options =
        (const struct command_option[]){
            {"tree", 0, NULL, "the call tree", NULL, &asked.tree},
            {"callers", 0, "FUNCTION", "who calls this function", &asked.callers, NULL},
            {"lines", 0, NULL, "source lines, from debug information", NULL, &asked.lines},
            {"stalls", 0, "TIME", "each time that a thread stayed this long in one place",
             &asked.stalls, NULL},
            {"regions", 0, NULL, "each region's count and percentiles; needs record --spans", NULL,
             &asked.regions},
            {"slowest", 0, "N", "the N slowest passes through regions, likewise", &asked.slowest,
             NULL},
            {"by", 0, "WHAT",
             "split by recording, program, process, thread, module, mode, state,\n"
             "region, label:KEY or time:1s",
             &asked.by, NULL},
            {"limit", 'n', "N", "at most N rows, or all for 0; on a terminal, 30", &asked.limit,
             NULL},
            {"min-share", 0, "PERCENT", "hide smaller rows; in trees, 0.5", &asked.min_share, NULL},
            {"full-names", 0, NULL, "do not shorten long C++ and Rust names", NULL,
             &asked.full_names},
            {"json", 0, NULL, "write JSON", NULL, &asked.json},
            OUTPUT_OPTION(asked.output),
            {0},
        },
    .reads_logs = true,
    .folds_interpreter = true,
    .run = run_report,
};
