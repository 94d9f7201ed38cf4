/* The HTML view of a profile. It cuts time into slices, so that its size follows the stacks. */
#include "base/pool.h"
#include "export/formats.h"
#include "export/history.h"
#include "export/page.h"

#include <stdlib.h>

enum { MAX_SLICES = 1000, SHORTEST_SLICE_NS = 100000 };

struct group {
    uint32_t thread;
    uint32_t tags;
    uint32_t recording_set;
    uint32_t is_waiting;
};

struct row {
    struct row_key {
        uint32_t node;
        uint32_t group;
        uint32_t slice;
        uint32_t slices;
    } key;
    uint64_t ns;
    uint64_t samples;
};

struct timing {
    struct history history;
    uint64_t slice_ns;
    uint64_t span_ns;
    struct table recording_sets; /* arrays of recordings */
    struct table groups;
    struct table rows;
};

/* 1, 2 or 5 times a power of ten, so that the edges of slices are round numbers. */
static uint64_t choose_slice_ns(uint64_t span_ns)
{
    static const unsigned factors[] = {1, 2, 5};
    for (uint64_t power = SHORTEST_SLICE_NS;; power *= 10) {
        for (size_t i = 0; i < sizeof factors / sizeof factors[0]; i++) {
            if (span_ns / (factors[i] * power) < MAX_SLICES) {
                return factors[i] * power;
            }
        }
    }
}

static void add_row(struct timing *timing, struct row_key key, uint64_t ns, bool is_sample)
{
    if (ns > 0) {
        struct row *row = table_row(&timing->rows, &key, sizeof key, sizeof *row);
        row->ns += ns;
        row->samples += is_sample;
    }
}

/* A wait makes rows for its first slice, its whole slices and its last, so that any range of
 * slices gets exactly its share. */
static void add_moment(struct timing *timing, const struct moment *moment, uint32_t recording_set)
{
    struct group group = {moment->thread, moment->tags, recording_set, moment->is_waiting};
    uint64_t offset_ns = history_offset_ns(&timing->history, moment->time_ns);
    struct row_key key = {moment->node, table_add(&timing->groups, &group, sizeof group),
                          (uint32_t)(offset_ns / timing->slice_ns), 1};
    uint64_t first_ns = timing->slice_ns - offset_ns % timing->slice_ns;
    if (!moment->is_waiting || moment->ns <= first_ns) {
        add_row(timing, key, moment->ns, moment->type == PROF_EVENT_SAMPLE);
        return;
    }
    add_row(timing, key, first_ns, false);
    key.slice++;
    key.slices = (uint32_t)((moment->ns - first_ns) / timing->slice_ns);
    add_row(timing, key, key.slices * timing->slice_ns, false);
    key.slice += key.slices;
    key.slices = 1;
    add_row(timing, key, (moment->ns - first_ns) % timing->slice_ns, false);
}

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

static void add_moments(struct timing *timing)
{
    struct history *history = &timing->history;
    if (history->count > 0) {
        qsort(history->moments, history->count, sizeof *history->moments, by_event);
    }
    uint32_t *holders = NULL;
    size_t capacity = 0;
    for (size_t next = 0; next < history->count;) {
        const struct moment *moment = &history->moments[next];
        size_t count = 0;
        do {
            holders = pool_reserve(holders, &capacity, count + 1, sizeof *holders);
            holders[count++] = history->moments[next++].recording;
        } while (next < history->count && moment->number != 0 &&
                 by_event(moment, &history->moments[next]) == 0);
        add_moment(timing, moment,
                   table_add(&timing->recording_sets, holders, count * sizeof *holders));
    }
}

static void write_threads(struct json *json, const struct table *threads)
{
    json_open(json, "threads", '[');
    for (uint32_t i = 0; i < threads->count; i++) {
        const struct history_thread *thread = threads->rows[i];
        json_open(json, NULL, '{');
        json_inert(json, "name", thread->info->name);
        json_number(json, "tid", thread->info->tid);
        json_number(json, "pid", thread->info->pid);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_context(struct json *json, const struct prof_tags *tags)
{
    json_open(json, NULL, '{');
    json_open(json, "regions", '[');
    for (uint32_t i = 0; i < tags->region_count; i++) {
        json_inert(json, NULL, tags->regions[i]);
    }
    json_close(json, ']');
    json_open(json, "labels", '[');
    for (uint32_t i = 0; i < tags->label_count; i++) {
        json_format(json, NULL, "%s=%s", tags->labels[i].key, tags->labels[i].value);
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_recordings(struct json *json, const struct timing *timing)
{
    json_open(json, "recordings", '[');
    for (uint32_t i = 0; i < timing->history.recordings.count; i++) {
        const struct prof_recording_info *recording = table_pointer(&timing->history.recordings, i);
        json_open(json, NULL, '{');
        if (*recording->name) {
            json_inert(json, "name", recording->name);
        } else {
            json_format(json, "name", "%u: %s", recording->number, recording->program);
        }
        json_boolean(json, "wall", recording->is_wall);
        json_close(json, '}');
    }
    json_close(json, ']');

    json_open(json, "recordingSets", '[');
    for (uint32_t set = 0; set < timing->recording_sets.count; set++) {
        const uint32_t *members = timing->recording_sets.rows[set];
        JSON_NUMBERS(json, NULL, i, row_key_size(members) / sizeof *members, members[i]);
    }
    json_close(json, ']');
}

#define WRITE_COLUMN(key, table, type, field)                                                      \
    JSON_NUMBERS(json, (key), i, (table).count, ((const type *)(table).rows[i])->field)

static void write_columns(struct json *json, const struct timing *timing)
{
    json_open(json, "groups", '{');
    WRITE_COLUMN("thread", timing->groups, struct group, thread);
    WRITE_COLUMN("context", timing->groups, struct group, tags);
    WRITE_COLUMN("recordings", timing->groups, struct group, recording_set);
    WRITE_COLUMN("waiting", timing->groups, struct group, is_waiting);
    json_close(json, '}');

    json_open(json, "rows", '{');
    WRITE_COLUMN("node", timing->rows, struct row, key.node);
    WRITE_COLUMN("group", timing->rows, struct row, key.group);
    WRITE_COLUMN("slice", timing->rows, struct row, key.slice);
    WRITE_COLUMN("slices", timing->rows, struct row, key.slices);
    WRITE_COLUMN("ns", timing->rows, struct row, ns);
    WRITE_COLUMN("samples", timing->rows, struct row, samples);
    json_close(json, '}');
}

static void write_timing(struct json *json, const struct timing *timing, bool is_wall)
{
    const struct history *history = &timing->history;
    json_open(json, "timing", '{');
    json_ms(json, "startMs", history->first_ns > 0 ? (uint64_t)history->first_ns : 0);
    json_number(json, "sliceNs", timing->slice_ns);
    json_number(json, "sliceCount", timing->span_ns / timing->slice_ns + 1);
    json_boolean(json, "wall", is_wall);
    write_threads(json, &history->threads);
    json_open(json, "contexts", '[');
    for (uint32_t i = 0; i < history->tags.count; i++) {
        write_context(json, table_pointer(&history->tags, i));
    }
    json_close(json, ']');
    write_recordings(json, timing);
    write_columns(json, timing);
    json_close(json, '}');
}

static void write_page(FILE *out, const struct timing *timing, const struct export_source *source)
{
    const struct stack_tree *tree = &timing->history.tree;
    const struct prof_function **functions = pool_alloc(tree->places.count, sizeof(void *));
    for (uint32_t i = 0; i < tree->places.count; i++) {
        functions[i] = table_pointer(&tree->places, i);
    }
    struct json json = page_begin(out);
    json_inert(&json, "title", source_title(source));
    JSON_ARRAY(&json, "warnings", i, source->caveats.count,
               json_inert(&json, NULL, source->caveats.rows[i]));
    page_write_stacks(&json, tree, functions);
    write_timing(&json, timing, source->is_wall);
    page_finish(&json);
}

static int write_html(FILE *out, struct export_source *source)
{
    struct timing timing = {0};
    int error = history_load(&timing.history, source, place_by_function, true);
    if (error == 0) {
        timing.span_ns = history_offset_ns(&timing.history, timing.history.last_ns);
        timing.slice_ns = choose_slice_ns(timing.span_ns);
        add_moments(&timing);
        write_page(out, &timing, source);
    }
    return error;
}

/* The page switches between CPU and wall time and between recordings, so it needs all of them. */
const struct export_format html_format = {
    .name = "html",
    .suffix = ".html",
    .read_flags = PROF_READ_WAITS | PROF_READ_DUPLICATES,
    .write = write_html,
};
