#include "export/region_table.h"

#include "base/compare.h"

#include <string.h>

static void raise_to(uint64_t *highest, uint64_t value)
{
    *highest = value > *highest ? value : *highest;
}

static void add_to_bucket(struct pass_figures *figures, uint32_t bucket, uint64_t count)
{
    uint64_t **row = &figures->rows[bucket / SPAN_ROW_SIZE];
    *row = *row ? *row : pool_alloc(SPAN_ROW_SIZE, sizeof **row);
    (*row)[bucket % SPAN_ROW_SIZE] += count;
    figures->count += count;
}

static uint64_t count_in(const struct pass_figures *figures, uint32_t bucket)
{
    const uint64_t *row = figures->rows[bucket / SPAN_ROW_SIZE];
    return row ? row[bucket % SPAN_ROW_SIZE] : 0;
}

void figures_add_counts(struct pass_figures *figures, const struct prof_span_counts *counts)
{
    for (uint32_t i = 0; i < counts->bucket_count; i++) {
        add_to_bucket(figures, span_bucket_of(counts->bucket_lengths_ns[i]),
                      counts->bucket_counts[i]);
    }
    figures->total_ns += counts->total_ns;
    raise_to(&figures->max_ns, counts->max_ns);
}

void figures_add(struct pass_figures *figures, const struct pass_figures *more)
{
    for (uint32_t bucket = 0; bucket < SPAN_BUCKETS; bucket++) {
        if (count_in(more, bucket)) {
            add_to_bucket(figures, bucket, count_in(more, bucket));
        }
    }
    figures->total_ns += more->total_ns;
    raise_to(&figures->max_ns, more->max_ns);
}

void figures_clear(struct pass_figures *figures)
{
    for (size_t i = 0; i < SPAN_ROWS; i++) {
        pool_free(figures->rows[i]);
    }
    *figures = (struct pass_figures){0};
}

uint64_t figures_percentile_ns(const struct pass_figures *figures, unsigned percent)
{
    uint64_t rank = figures->count - figures->count * (100 - percent) / 100;
    uint64_t seen = 0;
    for (uint32_t bucket = 0; bucket < SPAN_BUCKETS && rank < figures->count; bucket++) {
        seen += count_in(figures, bucket);
        if (seen >= rank && span_bucket_middle(bucket) < figures->max_ns) {
            return span_bucket_middle(bucket);
        }
    }
    return figures->max_ns;
}

static struct region_row *row_within(struct region_table *table, const struct region_row *parent,
                                     const char *name)
{
    uint32_t number = table_add_text(&table->names, name);
    const void *key[] = {parent, table->names.rows[number]};
    _Static_assert(sizeof key == offsetof(struct region_row, depth), "a row starts with its key");
    struct region_row *row = table_row(&table->rows, key, sizeof key, sizeof *row);
    row->depth = parent ? parent->depth + 1 : 0;
    return row;
}

struct region_row *region_table_row(struct region_table *table, const struct prof_tags *tags)
{
    struct region_row *row = NULL;
    for (uint32_t i = 0; i < tags->region_count; i++) {
        row = row_within(table, row, tags->regions[i]);
    }
    return row;
}

static void add_span(struct region_row *row, const struct prof_span *span)
{
    if (span->began_earlier || span->is_unfinished) {
        row->began_earlier += span->began_earlier;
        row->unfinished += span->is_unfinished;
        row->incomplete++;
        raise_to(&row->longest_incomplete_ns, span->length_ns);
        return;
    }
    add_to_bucket(&row->kept, span_bucket_of(span->length_ns), 1);
    row->kept.total_ns += span->length_ns;
    raise_to(&row->kept.max_ns, span->length_ns);
}

static void add_counts(struct region_table *table, struct region_row *row,
                       const struct prof_span_counts *counts)
{
    table->uncounted += counts->uncounted;
    table->dropped += counts->dropped;
    raise_to(&table->longest_dropped_ns, counts->longest_dropped_ns);
    raise_to(&table->threshold_ns, counts->threshold_ns);
    if (row) {
        figures_add_counts(&row->counted, counts);
    }
}

void region_table_add(struct region_table *table, const struct prof_event *event)
{
    if (event->span) {
        add_span(region_table_row(table, event->tags), event->span);
    } else if (event->counts) {
        add_counts(table, region_table_row(table, event->tags), event->counts);
    } else if (event->type == PROF_EVENT_SAMPLE && event->recording->has_spans) {
        struct region_row *row = NULL;
        for (uint32_t i = 0; i < event->tags->region_count; i++) {
            row = row_within(table, row, event->tags->regions[i]);
            row->cpu_ns += event->cpu_ns;
        }
    }
}

bool region_table_kept_all_from(const struct region_table *table, uint64_t ns)
{
    return ns >= table->threshold_ns && (!table->dropped || ns > table->longest_dropped_ns);
}

void region_table_refine(struct region_table *table, uint64_t slower_than_ns)
{
    for (uint32_t i = 0; i < table->rows.count && region_table_kept_all_from(table, slower_than_ns);
         i++) {
        struct region_row *row = table->rows.rows[i];
        figures_clear(&row->counted);
        figures_add(&row->counted, &row->kept);
    }
}

static int by_nesting_and_time(const void *left, const void *right)
{
    const struct region_row *a = *(void *const *)left;
    const struct region_row *b = *(void *const *)right;
    int by_depth = COMPARE(a->depth, b->depth);
    while (a->depth != b->depth) {
        *(a->depth > b->depth ? &a : &b) = (a->depth > b->depth ? a : b)->parent;
    }
    if (a == b) {
        return by_depth;
    }
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    return then_by(COMPARE(b->counted.total_ns + b->longest_incomplete_ns,
                           a->counted.total_ns + a->longest_incomplete_ns),
                   strcmp(a->name, b->name));
}

struct region_row **region_table_in_order(const struct region_table *table)
{
    return (struct region_row **)table_sorted(&table->rows, by_nesting_and_time);
}

void region_table_clear(struct region_table *table)
{
    for (uint32_t i = 0; i < table->rows.count; i++) {
        struct region_row *row = table->rows.rows[i];
        figures_clear(&row->counted);
        figures_clear(&row->kept);
    }
    table_clear(&table->rows);
    table_clear(&table->names);
    *table = (struct region_table){0};
}
