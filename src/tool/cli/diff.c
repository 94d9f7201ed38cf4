/* prof diff: what got slower or faster between runs, beyond their noise. */
#include "cli/diff_output.h"
#include "command/input.h"
#include "command/message.h"
#include "command/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *format;
static const char *output_path;
static const char *limit_text;
static const char *since;
static bool as_json;
static struct diff_options options;

static bool parse_percent(const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    return end != text && strcmp(end, "%") == 0 && isfinite(*percent) && *percent >= 0;
}

static int parse_options(const struct command *command)
{
    if (as_json && format) {
        return usage_error(command, "choose one of --json and --format");
    }
    const char *suffix = output_path ? strrchr(output_path, '.') : NULL;
    if (!format) {
        format = suffix && strcmp(suffix, ".html") == 0 ? "html" : "text";
    }
    if (strcmp(format, "html") != 0 && strcmp(format, "text") != 0) {
        return usage_error(command, "there is no format '%s'; choose text or html", format);
    }
    if (limit_text && !parse_percent(limit_text, &options.limit_percent)) {
        return usage_error(command, "--fail-over takes a percentage such as 5%%, not '%s'",
                           limit_text);
    }
    return STATUS_DONE;
}

/* One log is both runs: up to that time, and up to its end. */
static int parse_growth(const struct invocation *invocation, struct comparison *comparison)
{
    *comparison = (struct comparison){pool_alloc(SIDE_COUNT, sizeof(struct run)), SIDE_COUNT,
                                      .is_total_sampled = true};
    if (invocation->metric != METRIC_LIVE || invocation->operand_count != 1 ||
        invocation->operand_groups[0] || strcmp(invocation->operands[0], "-") == 0) {
        return usage_error(invocation->command,
                           "--since takes --metric live and one log, which is not standard input");
    }
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        comparison->runs[side] =
            (struct run){side, invocation->operands[0],
                         .source = {.metric = METRIC_LIVE, .filters = invocation->filter_text}};
    }
    return STATUS_DONE;
}

static bool is_about_passes(const struct invocation *invocation)
{
    return invocation->operand_count <= 1 && !since &&
           command_filter(invocation, PROF_FILTER_SLOWER_THAN);
}

/* One log is read twice: for its slow passes, and for all of them. */
static int parse_passes(const struct invocation *invocation, struct comparison *comparison)
{
    *comparison = (struct comparison){.runs = pool_alloc(SIDE_COUNT, sizeof(struct run)),
                                      .run_count = SIDE_COUNT,
                                      .is_total_sampled = true};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        comparison->runs[side] = (struct run){
            .side = side,
            .name = side == AFTER ? "a slow pass" : "another pass",
            .source.metric = invocation->metric,
            .source.filters = invocation->filter_text,
            .source.regions = pool_alloc(1, sizeof(struct region_table)),
        };
    }
    const char *log = input_logs(invocation)[0];
    struct stat status;
    if (strcmp(log, "-") == 0 || (stat(log, &status) == 0 && S_ISFIFO(status.st_mode))) {
        return usage_error(invocation->command, "to compare its passes, save the log to a file");
    }
    return STATUS_DONE;
}

static int parse_runs(const struct invocation *invocation, struct comparison *comparison)
{
    if (since) {
        return parse_growth(invocation, comparison);
    }
    size_t count = invocation->operand_count;
    size_t side_counts[SIDE_COUNT] = {0};
    size_t grouped_count = 0;
    size_t piped_count = 0;
    *comparison =
        (struct comparison){.runs = pool_alloc(count, sizeof(struct run)), .run_count = count};
    for (size_t i = 0; i < count; i++) {
        const char *group = invocation->operand_groups[i];
        comparison->runs[i] = (struct run){
            .side = (group ? strcmp(group, "after") == 0 : i > 0) ? AFTER : BEFORE,
            .name = invocation->operands[i],
            .source.metric = invocation->metric,
            .source.filters = invocation->filter_text,
        };
        side_counts[comparison->runs[i].side]++;
        grouped_count += group != NULL;
        piped_count += strcmp(invocation->operands[i], "-") == 0;
    }
    comparison->is_total_sampled = metric_is_of_heap(invocation->metric);
    for (size_t i = 0; i < invocation->filter_count; i++) {
        enum prof_filter kind = invocation->filters[i].kind;
        comparison->is_total_sampled |=
            kind == PROF_FILTER_REGION || kind == PROF_FILTER_LABEL || kind == PROF_FILTER_MODE;
    }
    if (count != (grouped_count ? grouped_count : SIDE_COUNT) || !side_counts[BEFORE] ||
        !side_counts[AFTER]) {
        return usage_error(
            invocation->command,
            "name two logs, BEFORE and AFTER, or several after each of --before and --after");
    }
    return piped_count > 1
               ? usage_error(invocation->command, "only one of the logs can be standard input")
               : STATUS_DONE;
}

/* A run that is counted twice would make the spread look smaller than it is. */
static void warn_of_repeats(const struct comparison *comparison, const struct run *run)
{
    const struct prof_recording_info *own = prof_reader_recording(run->source.reader, 0);
    for (const struct run *other = comparison->runs; own && other < run; other++) {
        const struct prof_recording_info *first = prof_reader_recording(other->source.reader, 0);
        if (other->side == run->side && first && first->id == own->id) {
            warn_user("%s is the same run as %s, so the errors are too small", run->name,
                      other->name);
            return;
        }
    }
}

/* A pass within another that is chosen has no time of its own. */
static bool is_chosen(const struct invocation *invocation, const struct region_row *row)
{
    for (const struct region_row *outer = row->parent; outer; outer = outer->parent) {
        if (input_names_region(invocation, outer->name)) {
            return false;
        }
    }
    return input_names_region(invocation, row->name);
}

static uint64_t count_passes(struct run *run, const void *invocation)
{
    struct region_table *regions = run->source.regions;
    uint64_t slower_than_ns;
    if (run->side == AFTER && input_slower_than(invocation, &slower_than_ns)) {
        region_table_refine(regions, slower_than_ns);
    }
    uint64_t count = 0;
    for (uint32_t i = 0; i < regions->rows.count; i++) {
        const struct region_row *row = regions->rows.rows[i];
        count += is_chosen(invocation, row) ? row->counted.count + row->incomplete : 0;
    }
    return count;
}

static int load_passes(const struct invocation *invocation, struct comparison *comparison)
{
    struct invocation of_all = command_without(invocation, PROF_FILTER_SLOWER_THAN);
    struct run *runs = comparison->runs;
    int status = input_open(invocation, PROF_READ_SPANS, &runs[AFTER].source.reader);
    status = status ? status : input_open(&of_all, PROF_READ_SPANS, &runs[BEFORE].source.reader);
    if (status != STATUS_DONE) {
        return status;
    }
    prof_reader_on_warning(runs[BEFORE].source.reader, NULL, NULL); /* the other has them all */
    int error = comparison_load_passes(comparison, count_passes, invocation);
    progress_clear();
    status = error < 0 ? fail_reading() : input_require_spans(runs[BEFORE].source.reader);
    if (status == STATUS_DONE && !(runs[BEFORE].pass_count && runs[AFTER].pass_count)) {
        return fail_with("%s pass was that slow; 'prof report --regions' shows their lengths",
                         runs[AFTER].pass_count ? "every" : "no");
    }
    return status;
}

static int load(const struct invocation *invocation, struct comparison *comparison)
{
    int status = STATUS_DONE;
    for (size_t i = 0; i < comparison->run_count && status == STATUS_DONE; i++) {
        struct invocation one_log = *invocation;
        one_log.operands = (char *[]){invocation->operands[since ? 0 : i], NULL};
        one_log.operand_count = 1;
        status = input_open(&one_log, 0, &comparison->runs[i].source.reader);
    }
    if (status == STATUS_DONE && since &&
        prof_reader_filter(comparison->runs[BEFORE].source.reader, PROF_FILTER_TO, since) < 0) {
        status = usage_error(invocation->command, "%s", prof_reader_last_error());
    }
    if (status == STATUS_DONE && comparison_load(comparison) < 0) {
        status = fail_reading();
    }
    progress_clear();
    return status;
}

static int check_runs(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct run *run = &comparison->runs[i];
        const char *noun = metrics[run->source.metric].noun;
        /* A heap that was sampled and is empty is a result. */
        bool has_data =
            run->has_time || prof_reader_summarize(run->source.reader)->totals->most_resident_bytes;
        if (!has_data && (limit_text || as_json)) {
            return fail_with("%s has no %s to compare, so there is no verdict", run->name, noun);
        }
        if (!has_data) {
            warn_user("%s has no %s to compare", run->name, noun);
        }
        warn_of_repeats(comparison, run);
    }
    return STATUS_DONE;
}

static bool check_growth(const struct comparison *comparison, const char *what,
                         const struct change *change)
{
    bool has_grown = diff_exceeds_limit(comparison, change, &options);
    if (has_grown && limit_text) {
        say("%s grew by %s +/- %s, which is %.1f%% of the %s before; the limit is %g%%", what,
            diff_amount_text(comparison, change_ns(change)).text,
            diff_amount_text(comparison, change_error_ns(comparison, change)).text,
            diff_percent(comparison, change_ns(change)),
            metrics[comparison_metric(comparison)].noun, options.limit_percent);
    }
    return has_grown;
}

static bool find_regression(const struct comparison *comparison)
{
    bool has_grown = check_growth(comparison, "the total", &comparison->whole);
    for (uint32_t i = 0; i < comparison->tree.places.count; i++) {
        const struct function_change *entry = &comparison->functions[i];
        has_grown |= check_growth(comparison, entry->function->name, &entry->own);
    }
    return has_grown;
}

static void say_what_can_go_unseen(const struct comparison *comparison)
{
    double whole = diff_percent(comparison, change_error_ns(comparison, &comparison->whole));
    double function = diff_percent(comparison, diff_function_error_ns(comparison));
    bool is_time = !metric_is_of_heap(comparison_metric(comparison));
    if (is_time && !comparison_has_spread(comparison) && isfinite(whole)) {
        say("with one run a side, a growth of %.3g%% can go unseen, or one of %.3g%% of the total "
            "in a "
            "function, and a slower machine looks like a growth; give several runs with --before "
            "and --after",
            whole, function);
    } else if (!comparison_has_spread(comparison) && !is_time) {
        return; /* the error that is shown is all there is to say */
    } else if (limit_text && whole > options.limit_percent) {
        warn_user("the runs differ so much that a growth of %.3g%% can go unseen; give more runs, "
                  "or use a quieter machine",
                  whole);
    }
}

/* Even a failure gets a verdict, so that a script never reads an earlier one, or none. */
static void write_verdict(FILE *out, const struct comparison *comparison, int status,
                          bool has_grown)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    if (status == STATUS_DONE) {
        json_text(&json, "verdict", has_grown ? "regression" : "pass");
        diff_write_json(&json, comparison, &options);
    } else {
        json_text(&json, "verdict", "failure");
    }
    json_close(&json, '}');
}

static int compare(const struct invocation *invocation, struct comparison *comparison,
                   struct output *output)
{
    int status = (is_about_passes(invocation) ? load_passes : load)(invocation, comparison);
    if (!as_json) {
        if (status == STATUS_DONE && strcmp(format, "html") == 0) {
            comparison_write_html(output->file, comparison);
        } else if (status == STATUS_DONE) {
            diff_print(output->file, comparison, &options);
        }
        status = output_close(output, status);
    }
    status = status ? status : check_runs(comparison);
    bool has_grown = status == STATUS_DONE && find_regression(comparison);
    if (as_json) {
        write_verdict(output->file, comparison, status, has_grown);
        status = output_close(output, STATUS_DONE) == STATUS_DONE ? status : STATUS_FAILED;
    }
    if (status == STATUS_DONE && !comparison->is_per_pass) {
        say_what_can_go_unseen(comparison);
    }
    return has_grown && limit_text ? STATUS_FAILED : status;
}

static int run_diff(const struct invocation *invocation)
{
    struct comparison comparison;
    struct output output;
    int status = (is_about_passes(invocation) ? parse_passes : parse_runs)(invocation, &comparison);
    status = status ? status : parse_options(invocation->command);
    status = status ? status : output_open(&output, output_path, invocation, false);
    return status ? status : compare(invocation, &comparison, &output);
}

const struct command diff_command = {
    .name = "diff",
    .summary = "show what got slower or faster between runs",
    .usage = "[OPTIONS] [FILTERS] BEFORE AFTER | --before LOG... --after LOG...",
    .details = "Compares absolute time, so all runs should do the same work. Functions are\n"
               "matched by name. A change is listed only if it exceeds its error, which comes\n"
               "from the spread between runs; give five or more a side.\n"
               "--fail-over exits with status 1 if the total, or a function's own time, grew\n"
               "significantly and by more than PERCENT of the total before.\n"
               "With one log and --slower-than, it compares a slow pass with one of the rest.",
    .example = "prof diff before.log after.log\n"
               "prof diff --fail-over 2% --before old-*.log --after new-*.log\n"
               "prof diff --region request --slower-than 20ms prof.log",
    .options =
        (const struct command_option[]){
            {"before", 0, "LOG", "this log and those that follow are runs from before", NULL, NULL},
            {"after", 0, "LOG", "this log and those that follow are runs from after", NULL, NULL},
            {"since", 0, "WHEN", "with --metric live and one log: what has grown since then",
             &since, NULL},
            {"format", 'f', "FORMAT", "text, or html for a differential flame graph", &format,
             NULL},
            {"json", 0, NULL, "write JSON, with the verdict", NULL, &as_json},
            OUTPUT_OPTION(output_path),
            {"fail-over", 0, "PERCENT", "fail on a growth of more than this, such as 5%",
             &limit_text, NULL},
            {"all", 'a', NULL, "list every function, noise too", NULL, &options.shows_all},
            {"full-names", 0, NULL, "do not shorten long C++ and Rust names", NULL,
             &options.has_full_names},
            {0},
        },
    .reads_logs = true,
    .run = run_diff,
};
