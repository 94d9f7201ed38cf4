#include "live/lines.h"

#include "base/clock.h"
#include "base/table.h"
#include "format/format.h"
#include "live/cells.h"
#include "live/describe.h"
#include "text/inert.h"

#include <inttypes.h>
#include <string.h>

#define STALE_NS (3 * NS_PER_SECOND)

enum {
    /* The widths from which there is room for more columns. */
    MEDIUM_WIDTH = 56,
    FULL_WIDTH = 76,
    AMPLE_WIDTH = 110,
    NARROW_NAME_CELLS = 9,
    NAME_CELLS = 15,
    REGION_CELLS = 12,
    MOST_OFFERED = 10,
};

static const char *state_text(const struct model *model, const struct choices *choices)
{
    const struct feed *feed = &model->feed;
    if (choices->is_frozen) {
        return "FROZEN";
    }
    switch (feed->state) {
    case FEED_CONNECTING:
        return model->snapshot.last_ns ? "reconnecting" : "connecting";
    case FEED_FLOWING:
        if (feed_is_between_recordings(feed)) {
            return "ended";
        }
        return feed->kind == FEED_FILE ? "following" : "live";
    case FEED_ENDED:
        return "ended";
    default:
        return "failed";
    }
}

static bool print_losses(FILE *out, const struct snapshot *snapshot)
{
    uint64_t lost_ns = snapshot->totals.lost_ns + snapshot->totals.lost_wait_ns;
    if (lost_ns) {
        fprintf(out, ", LOST %s", duration_text(lost_ns).text);
    }
    uint64_t lost_bytes = 0;
    for (size_t reason = 0; reason < PROF_LOSS_NOT_COVERED; reason++) {
        lost_bytes += snapshot->totals.lost_bytes[reason];
    }
    if (lost_bytes) {
        fprintf(out, ", LOST %s", size_text(lost_bytes).text);
    }
    if (snapshot->damaged_bytes) {
        fprintf(out, ", DAMAGED %s", size_text(snapshot->damaged_bytes).text);
    }
    fputs(lost_ns || lost_bytes || snapshot->damaged_bytes ? "" : ", nothing lost", out);
    return lost_ns || lost_bytes || snapshot->damaged_bytes;
}

bool lines_print_status(FILE *out, const struct model *model, const struct choices *choices,
                        int width)
{
    const struct snapshot *snapshot = &model->snapshot;
    if (width >= MEDIUM_WIDTH && snapshot->recording) {
        inert_print(out, snapshot->recording->program);
        fprintf(out, " (pid %" PRIu32 "): ", snapshot->recording->pid);
    }
    fputs(state_text(model, choices), out);
    if (!snapshot->last_ns) {
        fputs(", no data yet", out);
        return false;
    }
    uint64_t age_ns = snapshot->age_ns + clock_now() - snapshot->taken_ns;
    if (age_ns < STALE_NS) {
        fprintf(out, ", data %.1f s old", (double)age_ns / (double)NS_PER_SECOND);
    } else {
        fprintf(out, ", data %s old", duration_text(age_ns).text);
    }
    return print_losses(out, snapshot) || age_ns >= STALE_NS;
}

void lines_print_choices(FILE *out, const struct snapshot *snapshot, const struct choices *choices,
                         const struct top_rows *rows)
{
    for (size_t i = 0; i < TOP_FILTERS; i++) {
        if (choices->filters[i][0]) {
            fprintf(out, "%s ", filter_names[i]);
            inert_print(out, choices->filters[i]);
            fputs(", ", out);
        }
    }
    if (choices->view == TOP_THREADS) {
        fprintf(out, "%zu thread%s", rows->count, plural(rows->count));
    } else if (choices->view == TOP_REGIONS) {
        fprintf(out, "passes in %s %s", choices->is_cumulative ? "all" : "the last",
                duration_text(rows->regions_period_ns).text);
    } else {
        enum metric metric = choices->metric;
        static const char *const words[METRIC_COUNT] = {
            "of CPU time", "of wall time", "live", "at the peak", "allocated", "allocations"};
        fprintf(out, "%s %s", amount_text(metric, rows->root ? rows->root->total_ns : 0).text,
                words[metric]);
        int64_t from_ns = choices->is_cumulative ? snapshot->first_ns : snapshot->since_ns;
        if (!metric_is_level(metric)) {
            fprintf(out, " in %s %s", choices->is_cumulative ? "all" : "the last",
                    duration_text((uint64_t)(snapshot->last_ns - from_ns)).text);
        }
    }
    if (choices_split(choices)) {
        fprintf(out, ", per %s", choices_split(choices));
    }
    fprintf(out, ", by %s", order_names[choices->view][choices->orders[choices->view]]);
}

static const struct thread_row *worst_stall(const struct snapshot *snapshot)
{
    struct top_row worst = {0};
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        struct top_row row = {.thread = &snapshot->threads[i]};
        if (state_is_alarming(&row.thread->state) &&
            (!worst.thread || compare_stalls_of_rows(&row, &worst) < 0)) {
            worst = row;
        }
    }
    return worst.thread;
}

static void print_stall(FILE *out, const struct thread_row *row)
{
    const struct thread_state *state = &row->state;
    fputs(state->kind == STATE_DEADLOCKED ? "DEADLOCK: " : "", out);
    describe_thread(out, state->thread);
    if (state->kind == STATE_SPINNING) {
        fprintf(out, " has spun for %s in ", state_length_text(state).text);
        print_function_name(out, state->stack->frame->function, false);
    } else {
        fprintf(out, " has waited %s for a mutex held by ", state_length_text(state).text);
        describe_holder(out, state, row->holder.thread);
    }
}

bool lines_print_alert(FILE *out, const struct model *model)
{
    const struct feed *feed = &model->feed;
    const struct thread_row *worst = worst_stall(&model->snapshot);
    if (feed->state == FEED_CONNECTING || feed->state == FEED_FAILED) {
        inert_print(out, feed->problem.text);
        return false;
    }
    if (worst) {
        print_stall(out, worst);
    } else {
        inert_print(out, feed->warning[0] ? feed->warning : model->note);
    }
    return worst != NULL;
}

static int name_cells(int width)
{
    return width >= MEDIUM_WIDTH ? NAME_CELLS : NARROW_NAME_CELLS;
}

void lines_print_heading(FILE *out, const struct choices *choices, int width)
{
    if (choices->view == TOP_REGIONS) {
        fprintf(out,
                width >= MEDIUM_WIDTH ? "%10s %9s %9s %9s  REGION" : "%10s %.0s%9s%.0s  REGION",
                "PER SECOND", "MEDIAN", "99TH", "MAX");
        return;
    }
    if (choices->view != TOP_THREADS) {
        int cells = width >= MEDIUM_WIDTH ? 16 : 6;
        fprintf(out, "%*s %*s  FUNCTION", cells, "OWN", cells, "TOTAL");
        return;
    }
    fprintf(out, "%s%-*s %-10s %9s  %sWHERE", width >= FULL_WIDTH ? "      TID  " : "  ",
            name_cells(width), "THREAD", "STATE", "FOR",
            width >= FULL_WIDTH ? "REGION       " : "");
}

static void print_time(FILE *out, enum metric metric, uint64_t ns, uint64_t whole_ns, int width)
{
    if (width >= MEDIUM_WIDTH) {
        fprintf(out, "%9s ", amount_text(metric, ns).text);
    }
    fprintf(out, "%6s ", share_text(ns, whole_ns).text);
}

static void print_branch(FILE *out, const struct top_row *row, int width)
{
    uint32_t level = row->node->depth - 1;
    uint32_t deepest = (uint32_t)width / 4;
    fprintf(out, "%*s", (int)(level < deepest ? level : deepest), "");
    if (level > deepest) {
        fprintf(out, "[%" PRIu32 "] ", level);
    }
    if (row->node->first_child) {
        fputs(row->is_open ? "- " : "+ ", out);
    } else {
        fputs("  ", out);
    }
}

static void print_thread(FILE *out, const struct thread_row *row, int width)
{
    const struct thread_state *state = &row->state;
    struct text text;
    fputs(state_is_alarming(state) ? "! " : "  ", out);
    if (width >= FULL_WIDTH) {
        fprintf(out, "%7" PRIu32 "  ", state->thread->tid);
    }
    inert_print(text_begin(&text), state->thread->name);
    cells_print(out, &text, name_cells(width));
    fprintf(out, " %-10s %9s  ", state_kind_text(state->kind),
            state->kind >= STATE_BLOCKED ? state_length_text(state).text : "");
    if (state->kind == STATE_NONE) {
        fputs("(no recent data)", out);
        return;
    }
    if (width >= FULL_WIDTH) {
        describe_regions(text_begin(&text), state->tags);
        cells_print(out, &text, REGION_CELLS);
        fputc(' ', out);
    }
    print_function_name(out, own_code_of(state->stack)->frame->function, false);
    if (state->kind < STATE_ON_MUTEX) {
        return;
    }
    fputs(", held by ", out);
    if (row->holder.thread && width < AMPLE_WIDTH) {
        inert_print(out, row->holder.thread->name);
    } else {
        describe_holder(out, state, row->holder.thread);
    }
}

static void print_region(FILE *out, const struct region_row *region, uint64_t period_ns, int width)
{
    const struct pass_figures *figures = &region->counted;
    double rate = (double)figures->count * (double)NS_PER_SECOND / (double)period_ns;
    fprintf(out, "%10.*f ", rate < 100, rate);
    fprintf(out, width >= MEDIUM_WIDTH ? "%9s %9s %9s  " : "%.0s%9s%.0s  ",
            duration_text(figures_percentile_ns(figures, 50)).text,
            duration_text(figures_percentile_ns(figures, 99)).text,
            duration_text(figures->max_ns).text);
    const char *names[FORMAT_MAX_REGIONS];
    struct prof_tags path = {.region_count = region->depth + 1, .regions = names};
    for (; region; region = region->parent) {
        names[region->depth] = region->name;
    }
    describe_regions(out, &path);
}

void lines_print_row(FILE *out, const struct top_rows *rows, size_t index,
                     const struct choices *choices, int width)
{
    const struct top_row *row = &rows->list[index];
    if (row->thread) {
        print_thread(out, row->thread, width);
        return;
    }
    if (row->region) {
        print_region(out, row->region, rows->regions_period_ns, width);
        return;
    }
    print_time(out, choices->metric, row->group ? row->node->total_ns : row->node->self_ns,
               rows->root->total_ns, width);
    print_time(out, choices->metric, row->node->total_ns, rows->root->total_ns, width);
    fputs(choices_split(choices) && !row->group ? "   " : " ", out);
    if (row->group) {
        inert_print(out, row->group);
        return;
    }
    if (choices->view == TOP_TREE) {
        print_branch(out, row, width);
    }
    print_function(out, row->node->function, false);
}

static void add_choices(struct table *names, size_t filter, const struct bucket *bucket)
{
    if (filter == BY_THREAD && bucket->thread->tid) {
        table_add_text(names, bucket->thread->name);
    }
    for (uint32_t i = 0; filter == BY_REGION && i < bucket->tags->region_count; i++) {
        table_add_text(names, bucket->tags->regions[i]);
    }
    for (uint32_t i = 0; filter == BY_LABEL && i < bucket->tags->label_count; i++) {
        char pair[2 * FILTER_SIZE];
        snprintf(pair, sizeof pair, "%s=%s", bucket->tags->labels[i].key,
                 bucket->tags->labels[i].value);
        table_add_text(names, pair);
    }
}

/* If one filter by itself matches nothing, says what it could match. */
static void explain_filter(FILE *out, const struct snapshot *snapshot,
                           const struct choices *choices, size_t filter)
{
    struct choices alone = {0};
    memcpy(alone.filters[filter], choices->filters[filter], FILTER_SIZE);
    struct table names = {0};
    bool has_match = false;
    for (size_t i = 0; i < snapshot->bucket_count && !has_match; i++) {
        const struct bucket *bucket = &snapshot->buckets[i];
        has_match = choices_take(&alone, bucket->thread, bucket->tags);
        if (names.count <= MOST_OFFERED) {
            add_choices(&names, filter, bucket);
        }
    }
    if (!has_match && choices->filters[filter][0]) {
        fprintf(out, names.count ? " The %ss are:" : " There are no %ss.", filter_names[filter]);
        for (uint32_t i = 0; i < names.count && i <= MOST_OFFERED; i++) {
            fputs(i ? ", " : " ", out);
            inert_print(out, i < MOST_OFFERED ? names.rows[i] : "and more");
        }
    }
    table_clear(&names);
}

void lines_print_emptiness(FILE *out, const struct snapshot *snapshot,
                           const struct choices *choices)
{
    bool is_filtered = false;
    for (size_t i = 0; i < TOP_FILTERS; i++) {
        is_filtered |= choices->filters[i][0] != '\0';
    }
    if (!snapshot->last_ns) {
        fputs(metric_is_of_heap(choices->metric)
                  ? "Waiting for data; only a recording with --heap or PROF_HEAP has any."
                  : "Waiting for data.",
              out);
    } else if ((choices->metric == METRIC_WALL || choices->view == TOP_THREADS) &&
               !snapshot->has_waits) {
        fputs("This log has no waits; record with --wall or PROF_WALL.", out);
    } else if (choices->view == TOP_REGIONS && !snapshot->has_spans) {
        fputs("Regions are not timed; record with --spans or PROF_SPANS.", out);
    } else if (metric_is_of_heap(choices->metric) && !is_filtered) {
        fputs("No allocation was sampled.", out);
    } else if (is_filtered) {
        fputs("Nothing matches.", out);
        for (size_t filter = 0; filter < BY_SEARCH; filter++) {
            explain_filter(out, snapshot, choices, filter);
        }
    } else if (choices->view < TOP_THREADS && choices->metric == METRIC_CPU) {
        fputs("No CPU time was sampled; wall time and the threads show what waits.", out);
    } else {
        fputs("Nothing was recorded in this time.", out);
    }
}

/* Returns how many lines it took. */
static size_t print_state(FILE *out, const struct thread_state *state, size_t most_lines)
{
    describe_thread(out, state->thread);
    fprintf(out, ": %s", state->kind ? state_kind_text(state->kind) : "last seen here");
    if (state->kind >= STATE_BLOCKED) {
        fprintf(out, " for %s", state_length_text(state).text);
    }
    describe_tags(out, state->tags);
    fputc('\n', out);
    /* Where room is short, the system's innermost frames give way to the program's own. */
    const struct prof_stack *stack = state->stack;
    const struct prof_stack *own = own_code_of(stack);
    while (stack != own && stack->depth - own->depth > (most_lines - 1) / 2) {
        stack = stack->caller;
    }
    size_t lines = 1;
    for (; stack && lines < most_lines; stack = stack->caller, lines++) {
        fputs("    ", out);
        print_function(out, stack->frame->function, false);
        if (lines + 1 == most_lines && stack->caller) {
            fprintf(out, "  (and %" PRIu32 " more)", stack->caller->depth);
        }
        fputc('\n', out);
    }
    return lines;
}

void lines_print_details(FILE *out, const struct thread_row *thread, size_t most_lines)
{
    bool shows_holder = thread->holder.thread && most_lines >= 2;
    size_t lines = print_state(out, &thread->state, shows_holder ? most_lines / 2 : most_lines);
    if (shows_holder) {
        fputs("held by ", out);
        print_state(out, &thread->holder, most_lines - lines);
    }
}
