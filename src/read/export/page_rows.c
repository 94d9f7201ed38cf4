/* All that a filter can ask about a moment is in its group. A row is the time that one group spent
 * in one stack, in the whole log; page_periods.c says when. Rows are in order of group and stack.
 */
#include "export/page_rows.h"

#include "base/compare.h"
#include "export/packed_text.h"
#include "export/page_periods.h"

#include <stdlib.h>
#include <string.h>

struct group {
    struct group_key {
        uint32_t thread;
        uint32_t tags;
        uint32_t recording_set;
        uint32_t wait;
        uint32_t is_waiting;
    } key;
    uint32_t row_count;
    size_t moment_count;
    struct placed_moment *moments;
};

struct row {
    uint32_t node;
    uint32_t step; /* from the node of the group's row before, which takes less room */
    uint64_t ns;
    uint64_t samples;
    double variance;
};

struct rows {
    struct row *items;
    size_t capacity;
    uint32_t count;
    uint32_t *of_node; /* one more than the number of the node's latest row, or 0 */
};

/* Brings together the copies of an event that overlapping recordings hold. */
static int by_event(const void *left, const void *right)
{
    const struct moment *a = left;
    const struct moment *b = right;
    if (a->thread != b->thread) {
        return a->thread < b->thread ? -1 : 1;
    }
    if (a->number != b->number) {
        return a->number < b->number ? -1 : 1;
    }
    int by_type = (a->type == PROF_EVENT_WAIT) - (b->type == PROF_EVENT_WAIT);
    return by_type ? by_type : a->is_waiting - b->is_waiting;
}

/* Not if the numbers rise in each series that by_event tells apart. That spares a long sort. */
static bool may_have_copies(const struct history *history)
{
    uint64_t(*latest)[2][2] = pool_alloc(history->threads.count, sizeof *latest);
    bool is_rising = true;
    for (size_t i = 0; is_rising && i < history->count; i++) {
        const struct moment *moment = &history->moments[i];
        uint64_t *number =
            &latest[moment->thread][moment->type == PROF_EVENT_WAIT][moment->is_waiting];
        if (moment->number != 0) {
            is_rising = moment->number > *number;
            *number = moment->number;
        }
    }
    pool_free(latest);
    return !is_rising;
}

/* Keeps one copy of each event, whose `recording` becomes the number of the set that hold it. */
static void merge_copies(struct history *history, struct table *recording_sets)
{
    for (uint32_t recording = 0; recording < history->recordings.count; recording++) {
        table_add(recording_sets, &recording, sizeof recording); /* it has the same number */
    }
    if (!may_have_copies(history)) {
        return;
    }
    qsort(history->moments, history->count, sizeof *history->moments, by_event);
    uint32_t *holders = NULL;
    size_t capacity = 0;
    size_t kept = 0;
    for (size_t next = 0; next < history->count;) {
        struct moment moment = history->moments[next];
        size_t count = 0;
        do {
            holders = pool_reserve(holders, &capacity, count + 1, sizeof *holders);
            holders[count++] = history->moments[next++].recording;
        } while (next < history->count && moment.number != 0 &&
                 by_event(&moment, &history->moments[next]) == 0);
        moment.recording = table_add(recording_sets, holders, count * sizeof *holders);
        history->moments[kept++] = moment;
    }
    history->count = kept;
}

/* `likely` may be NULL. */
static struct group *find_group(struct table *groups, const struct moment *moment,
                                struct group *likely)
{
    struct group_key key = {moment->thread, moment->tags, moment->recording, moment->wait,
                            moment->is_waiting};
    bool is_same = likely && memcmp(&likely->key, &key, sizeof key) == 0;
    return is_same ? likely : table_row(groups, &key, sizeof key, sizeof *likely);
}

/* Returns the array that the groups' moments are parts of. */
static struct placed_moment *sort_into_groups(const struct history *history, struct table *groups)
{
    struct placed_moment *all = pool_alloc(history->count, sizeof *all);
    struct group *group = NULL;
    for (size_t i = 0; i < history->count; i++) {
        group = find_group(groups, &history->moments[i], group);
        group->moment_count++;
    }
    size_t start = 0;
    for (uint32_t i = 0; i < groups->count; i++) {
        group = groups->rows[i];
        group->moments = all + start;
        start += group->moment_count;
        group->moment_count = 0;
    }
    for (size_t i = 0; i < history->count; i++) {
        group = find_group(groups, &history->moments[i], group);
        group->moments[group->moment_count++] =
            (struct placed_moment){.moment = &history->moments[i], .group = row_number(group)};
    }
    return all;
}

static int by_time(const void *left, const void *right)
{
    const struct placed_moment *a = left;
    const struct placed_moment *b = right;
    return COMPARE(a->moment->time_ns, b->moment->time_ns);
}

static void sort_by_time(struct group *group)
{
    for (size_t i = 1; i < group->moment_count; i++) {
        if (by_time(&group->moments[i - 1], &group->moments[i]) > 0) {
            qsort(group->moments, group->moment_count, sizeof *group->moments, by_time);
            return;
        }
    }
}

static int by_node(const void *left, const void *right)
{
    return COMPARE(((const struct row *)left)->node, ((const struct row *)right)->node);
}

static void add_rows(struct rows *rows, struct group *group)
{
    uint32_t first = rows->count;
    for (size_t i = 0; i < group->moment_count; i++) {
        const struct moment *moment = group->moments[i].moment;
        if (rows->of_node[moment->node] <= first) {
            rows->items =
                pool_reserve(rows->items, &rows->capacity, rows->count + 1, sizeof *rows->items);
            rows->items[rows->count++].node = moment->node;
            rows->of_node[moment->node] = rows->count;
        }
        struct row *row = &rows->items[rows->of_node[moment->node] - 1];
        row->ns += moment->ns;
        row->samples += moment_is_sample(moment);
        row->variance += moment->variance;
    }
    group->row_count = rows->count - first;
    qsort(rows->items + first, group->row_count, sizeof *rows->items, by_node);
    for (uint32_t i = first; i < rows->count; i++) {
        rows->items[i].step = rows->items[i].node - (i > first ? rows->items[i - 1].node : 0);
        rows->of_node[rows->items[i].node] = i + 1;
    }
    for (size_t i = 0; i < group->moment_count; i++) {
        group->moments[i].row = rows->of_node[group->moments[i].moment->node] - 1;
    }
}

#define WRITE_COLUMN(key, field)                                                                   \
    JSON_NUMBERS(json, (key), i, groups->count, ((const struct group *)groups->rows[i])->field)

static void write_groups(struct json *json, const struct table *groups,
                         const struct table *recording_sets)
{
    json_open(json, "recordingSets", '[');
    for (uint32_t set = 0; set < recording_sets->count; set++) {
        const uint32_t *members = recording_sets->rows[set];
        JSON_NUMBERS(json, NULL, i, row_key_size(members) / sizeof *members, members[i]);
    }
    json_close(json, ']');
    json_open(json, "groups", '{');
    WRITE_COLUMN("thread", key.thread);
    WRITE_COLUMN("context", key.tags);
    WRITE_COLUMN("recordings", key.recording_set);
    WRITE_COLUMN("wait", key.wait);
    WRITE_COLUMN("waiting", key.is_waiting);
    WRITE_COLUMN("rows", row_count);
    json_close(json, '}');
}

static void write_rows(struct json *json, const struct rows *rows, enum metric metric)
{
    json_open(json, "rows", '{');
    PACKED_COLUMN(json, "step", i, rows->count, rows->items[i].step);
    PACKED_COLUMN(json, "ns", i, rows->count, rows->items[i].ns);
    PACKED_COLUMN(json, "samples", i, rows->count, rows->items[i].samples);
    PACKED_COLUMN(json, "error", i, metric_is_of_heap(metric) ? rows->count : 0,
                  error_of_variance(rows->items[i].variance));
    json_close(json, '}');
}

const char *page_write_rows(struct json *json, struct history *history, int64_t origin_ns)
{
    struct table recording_sets = {0};
    struct table groups = {0};
    struct rows rows = {
        .items = pool_alloc(0, sizeof *rows.items),
        .of_node = pool_alloc(history->tree.nodes.count, sizeof *rows.of_node),
    };
    merge_copies(history, &recording_sets);
    const struct placed_moment *moments = sort_into_groups(history, &groups);
    for (uint32_t i = 0; i < groups.count; i++) {
        sort_by_time(groups.rows[i]);
        add_rows(&rows, groups.rows[i]);
    }
    write_groups(json, &groups, &recording_sets);
    write_rows(json, &rows, history->metric);
    return page_write_periods(json, history, moments, rows.count, origin_ns);
}
