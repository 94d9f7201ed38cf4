/* prof report --regions: how many passes there were through each region, and how long they took. */
#include "base/compare.h"
#include "cli/passes.h"
#include "cli/summary.h"
#include "command/input.h"
#include "command/message.h"
#include "export/region_table.h"
#include "export/source.h"
#include "text/inert.h"
#include "text/quantity.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct group {
    const char *name;
    struct region_table table;
    uint64_t total_ns;
};

struct findings {
    prof_profile *profile;
    struct region_table whole;
    struct table group_names;
    struct table groups;
};

static void free_profile(void *profile)
{
    prof_profile_free(profile);
}

static int add_to_group(struct findings *findings, const struct prof_event *event)
{
    const char *name = prof_profile_group_name(findings->profile, event);
    if (!name) {
        return -EINVAL;
    }
    uint32_t number = table_add_text(&findings->group_names, name);
    name = findings->group_names.rows[number];
    struct group *group = table_row(&findings->groups, &name, sizeof name, sizeof *group);
    region_table_add(&group->table, event);
    group->total_ns += event->counts ? event->counts->total_ns : 0;
    return 0;
}

static int find(const struct invocation *invocation, prof_reader *reader, const char *group_by,
                struct findings *findings)
{
    int result = prof_profile_new(reader, group_by, &findings->profile);
    if (result == -EINVAL) {
        return usage_error(invocation->command, "%s", prof_reader_last_error());
    }
    pool_defer(free_profile, findings->profile);
    const struct prof_event *event;
    while (result >= 0 && (result = reader_await_next(reader, &event)) == PROF_NEXT_EVENT) {
        region_table_add(&findings->whole, event);
        result = group_by && event->tags->region_count ? add_to_group(findings, event) : 0;
        result = result < 0 ? result : prof_profile_add(findings->profile, event);
    }
    progress_clear();
    if (result < 0) {
        return fail_reading();
    }
    uint64_t slower_than_ns;
    if (input_slower_than(invocation, &slower_than_ns)) {
        region_table_refine(&findings->whole, slower_than_ns);
        for (uint32_t i = 0; i < findings->groups.count; i++) {
            region_table_refine(&((struct group *)findings->groups.rows[i])->table, slower_than_ns);
        }
    }
    return input_require_spans(reader);
}

static int by_total(const void *left, const void *right)
{
    const struct group *a = *(void *const *)left;
    const struct group *b = *(void *const *)right;
    return then_by(COMPARE(b->total_ns, a->total_ns), strcmp(a->name, b->name));
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(const struct group *const *)left)->name,
                  (*(const struct group *const *)right)->name);
}

static struct group **groups_in_order(const struct findings *findings, const char *group_by)
{
    bool is_by_time = group_by && strncmp(group_by, "time:", strlen("time:")) == 0;
    return (struct group **)table_sorted(&findings->groups, is_by_time ? by_name : by_total);
}

static uint64_t mean_ns(const struct pass_figures *figures)
{
    return figures->count ? figures->total_ns / figures->count : 0;
}

static void print_row(FILE *out, const struct region_row *row)
{
    const struct pass_figures *figures = &row->counted;
    uint64_t times_ns[] = {figures->total_ns, mean_ns(figures), figures_percentile_ns(figures, 50),
                           figures_percentile_ns(figures, 99)};
    fprintf(out, figures->count ? "%10" PRIu64 : "         -", figures->count);
    for (size_t i = 0; i < sizeof times_ns / sizeof *times_ns; i++) {
        fprintf(out, " %9s", figures->count ? duration_text(times_ns[i]).text : "-");
    }
    fprintf(out, " %9s",
            region_max_ns(row)
                ? least_duration_text(region_max_ns(row), region_max_ns(row) > figures->max_ns).text
                : "-");
    fprintf(out, " %9s  %*s", row->cpu_ns ? duration_text(row->cpu_ns).text : "-",
            2 * (int)row->depth, "");
    inert_print(out, row->name);
    if (row->unfinished) {
        fprintf(out, "  (%" PRIu64 " unfinished)", row->unfinished);
    }
    if (row->began_earlier) {
        fprintf(out, "  (%" PRIu64 " began earlier)", row->began_earlier);
    }
    fputc('\n', out);
}

static void print_table(FILE *out, const struct region_table *table, size_t limit)
{
    struct region_row **rows = region_table_in_order(table);
    fprintf(out, "%10s %9s %9s %9s %9s %9s %9s  region\n", "count", "total", "mean", "median",
            "99th", "max", "CPU");
    for (size_t i = 0; i < table->rows.count && i < limit; i++) {
        print_row(out, rows[i]);
    }
    if (table->rows.count > limit) {
        fputs("(There are more regions; --limit 0 shows them.)\n", out);
    }
}

static void print_findings(FILE *out, const struct findings *findings,
                           const struct pass_options *options)
{
    const struct region_table *whole = &findings->whole;
    if (whole->uncounted) {
        summary_print_label(out, "Uncounted");
        fprintf(out, "%" PRIu64 " pass%s, for lack of memory or of room in the output\n",
                whole->uncounted, whole->uncounted == 1 ? "" : "es");
    }
    if (whole->dropped) {
        summary_print_label(out, "Not kept");
        fprintf(out, "%" PRIu64 " pass%s of up to %s came too fast to be kept singly\n",
                whole->dropped, whole->dropped == 1 ? "" : "es",
                duration_text(whole->longest_dropped_ns).text);
    }
    if (whole->rows.count == 0) {
        fputs("\nThere was no pass through a region.\n", out);
        return;
    }
    fputc('\n', out);
    print_table(out, whole, options->limit);
    struct group **groups = groups_in_order(findings, options->group_by);
    for (size_t i = 0; i < findings->groups.count && i < options->limit; i++) {
        fputs("\nWithin ", out);
        inert_print(out, groups[i]->name);
        fputs(":\n", out);
        print_table(out, &groups[i]->table, options->limit);
    }
    if (findings->groups.count > options->limit) {
        fputs("\n(There are more groups; --limit 0 shows them.)\n", out);
    }
}

static void write_row(struct json *json, const struct region_row *row)
{
    const char **path = pool_alloc(row->depth + 1, sizeof *path);
    for (const struct region_row *each = row; each; each = each->parent) {
        path[each->depth] = each->name;
    }
    json_open(json, NULL, '{');
    json_text(json, "name", row->name);
    JSON_ARRAY(json, "path", i, row->depth + 1, json_text(json, NULL, path[i]));
    json_number(json, "count", row->counted.count);
    json_number(json, "total_ns", row->counted.total_ns);
    json_number(json, "mean_ns", mean_ns(&row->counted));
    json_number(json, "p50_ns", figures_percentile_ns(&row->counted, 50));
    json_number(json, "p99_ns", figures_percentile_ns(&row->counted, 99));
    json_number(json, "max_ns", region_max_ns(row));
    json_number(json, "cpu_ns", row->cpu_ns);
    json_number(json, "unfinished", row->unfinished);
    json_number(json, "began_earlier", row->began_earlier);
    json_close(json, '}');
    pool_free(path);
}

static void write_table(struct json *json, const struct region_table *table, size_t limit)
{
    struct region_row **rows = region_table_in_order(table);
    json_open(json, "regions", '[');
    for (size_t i = 0; i < table->rows.count && i < limit; i++) {
        if (rows[i]->counted.count || rows[i]->incomplete) {
            write_row(json, rows[i]);
        }
    }
    json_close(json, ']');
}

static void write_findings(struct json *json, const struct findings *findings,
                           const struct pass_options *options)
{
    json_number(json, "uncounted_passes", findings->whole.uncounted);
    json_number(json, "passes_not_kept", findings->whole.dropped);
    write_table(json, &findings->whole, options->limit);
    struct group **groups = groups_in_order(findings, options->group_by);
    if (options->group_by) {
        JSON_ARRAY(json, "groups", i, findings->groups.count, {
            json_open(json, NULL, '{');
            json_text(json, "name", groups[i]->name);
            write_table(json, &groups[i]->table, options->limit);
            json_close(json, '}');
        });
    }
}

int regions_report(FILE *out, const struct invocation *invocation, prof_reader *reader,
                   const struct pass_options *options)
{
    struct findings findings = {0};
    int status = find(invocation, reader, options->group_by, &findings);
    if (status == STATUS_DONE && options->is_json) {
        struct json json = {.out = out};
        json_open(&json, NULL, '{');
        summary_write_json(&json, reader, findings.profile, invocation->metric);
        write_findings(&json, &findings, options);
        json_close(&json, '}');
    } else if (status == STATUS_DONE) {
        summary_print(out, reader, findings.profile, invocation->metric);
        print_findings(out, &findings, options);
    }
    return status;
}
