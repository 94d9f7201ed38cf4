/*
 * Time is cut into slices, and what one thread spent in one stack within a slice is a row. While
 * there are few enough events, a slice is a nanosecond, and so each event is a row at its exact
 * time. Beyond that, slices are as short as MAX_ROWS allows, so that the page's size follows the
 * number of stacks and not the length of the log.
 */
#include "export/page_rows.h"

#include <stdlib.h>

enum { MAX_ROWS = 250000, SHORTEST_SLICE_NS = 1000000, FEWEST_SLICES = 1000 };

struct group {
    uint32_t thread;
    uint32_t tags;
    uint32_t recording_set;
    uint32_t wait;
    uint32_t is_waiting;
};

struct row {
    struct row_key {
        int64_t slice;
        uint64_t slices;
        uint32_t node;
        uint32_t group;
    } key;
    uint64_t ns;
    uint64_t samples;
    double variance;
};

struct slicing {
    int64_t origin_ns;
    int64_t slice_ns;
    struct table groups;
    struct table rows;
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

/* Keeps one copy of each event, whose `recording` becomes the number of the set that hold it. */
static void merge_copies(struct history *history, struct table *recording_sets)
{
    if (history->count > 0) {
        qsort(history->moments, history->count, sizeof *history->moments, by_event);
    }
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

/* `whole` is NULL for a part of a wait. Returns the key of the slice after the row. */
static struct row_key add_row(struct slicing *slicing, struct row_key key, uint64_t slices,
                              uint64_t ns, const struct moment *whole)
{
    if (ns > 0) {
        key.slices = slices;
        struct row *row = table_row(&slicing->rows, &key, sizeof key, sizeof *row);
        row->ns += ns;
        if (whole) {
            row->samples += whole->type == PROF_EVENT_SAMPLE || whole->type == PROF_EVENT_LIVE ||
                            (whole->type == PROF_EVENT_ALLOCATION && whole->number);
            row->variance += whole->variance;
        }
        key.slice = (int64_t)((uint64_t)key.slice + slices);
    }
    return key;
}

/* A wait makes rows for the rest of its first slice, its whole slices and the start of its last, so
 * that any range of slices gets exactly its share. */
static void add_moment(struct slicing *slicing, const struct moment *moment)
{
    struct group group = {moment->thread, moment->tags, moment->recording, moment->wait,
                          moment->is_waiting};
    int64_t offset_ns = (int64_t)((uint64_t)moment->time_ns - (uint64_t)slicing->origin_ns);
    int64_t into_slice_ns = offset_ns % slicing->slice_ns;
    struct row_key key = {
        .slice = offset_ns / slicing->slice_ns - (into_slice_ns < 0),
        .node = moment->node,
        .group = table_add(&slicing->groups, &group, sizeof group),
    };
    uint64_t slice_ns = (uint64_t)slicing->slice_ns;
    uint64_t head_ns = (uint64_t)(slicing->slice_ns - into_slice_ns) % slice_ns;
    if (!moment->is_waiting || moment->ns <= head_ns) {
        add_row(slicing, key, 1, moment->ns, moment);
        return;
    }
    uint64_t whole_slices = (moment->ns - head_ns) / slice_ns;
    key = add_row(slicing, key, 1, head_ns, NULL);
    key = add_row(slicing, key, whole_slices, whole_slices * slice_ns, NULL);
    add_row(slicing, key, 1, (moment->ns - head_ns) % slice_ns, NULL);
}

/* Gives up if there are too many rows, unless longer slices would leave no timeline. */
static bool try_slices(struct slicing *slicing, const struct history *history, int64_t slice_ns)
{
    bool is_longest =
        history_offset_ns(history, history->last_ns) / FEWEST_SLICES < (uint64_t)slice_ns;
    slicing->slice_ns = slice_ns;
    table_clear(&slicing->rows);
    slicing->rows = (struct table){0};
    for (size_t i = 0; i < history->count; i++) {
        add_moment(slicing, &history->moments[i]);
        if (slicing->rows.count > MAX_ROWS && !is_longest) {
            return false;
        }
    }
    return true;
}

/* Slices are 1, 2 or 5 times a power of ten, so that their edges are round numbers. */
static void cut_into_slices(struct slicing *slicing, const struct history *history)
{
    bool is_done = history->count <= MAX_ROWS && try_slices(slicing, history, 1);
    for (int64_t power = SHORTEST_SLICE_NS; !is_done; power *= 10) {
        is_done = try_slices(slicing, history, power) || try_slices(slicing, history, 2 * power) ||
                  try_slices(slicing, history, 5 * power);
    }
}

/* From the row before, which takes less room than the slice itself. */
static int64_t step_to(const struct table *rows, uint32_t index)
{
    const struct row *row = rows->rows[index];
    const struct row *before = index > 0 ? rows->rows[index - 1] : NULL;
    return (int64_t)((uint64_t)row->key.slice - (before ? (uint64_t)before->key.slice : 0));
}

#define WRITE_COLUMN(key, table, type, field)                                                      \
    JSON_NUMBERS(json, (key), i, (table).count, ((const type *)(table).rows[i])->field)

static void write_columns(struct json *json, const struct slicing *slicing, enum metric metric)
{
    json_open(json, "groups", '{');
    WRITE_COLUMN("thread", slicing->groups, struct group, thread);
    WRITE_COLUMN("context", slicing->groups, struct group, tags);
    WRITE_COLUMN("recordings", slicing->groups, struct group, recording_set);
    WRITE_COLUMN("wait", slicing->groups, struct group, wait);
    WRITE_COLUMN("waiting", slicing->groups, struct group, is_waiting);
    json_close(json, '}');

    json_open(json, "rows", '{');
    WRITE_COLUMN("stack", slicing->rows, struct row, key.node);
    WRITE_COLUMN("group", slicing->rows, struct row, key.group);
    JSON_ARRAY(json, "step", i, slicing->rows.count,
               json_signed(json, NULL, step_to(&slicing->rows, i)));
    WRITE_COLUMN("slices", slicing->rows, struct row, key.slices);
    WRITE_COLUMN("ns", slicing->rows, struct row, ns);
    WRITE_COLUMN("samples", slicing->rows, struct row, samples);
    JSON_NUMBERS(json, "error", i, metric_is_of_heap(metric) ? slicing->rows.count : 0,
                 error_of_variance(((const struct row *)slicing->rows.rows[i])->variance));
    json_close(json, '}');
}

void page_write_rows(struct json *json, struct history *history, int64_t origin_ns)
{
    struct table recording_sets = {0};
    struct slicing slicing = {.origin_ns = origin_ns};
    merge_copies(history, &recording_sets);
    history_sort_by_time(history);
    cut_into_slices(&slicing, history);

    json_signed(json, "sliceNs", slicing.slice_ns);
    json_open(json, "recordingSets", '[');
    for (uint32_t set = 0; set < recording_sets.count; set++) {
        const uint32_t *members = recording_sets.rows[set];
        JSON_NUMBERS(json, NULL, i, row_key_size(members) / sizeof *members, members[i]);
    }
    json_close(json, ']');
    write_columns(json, &slicing, history->metric);
}
