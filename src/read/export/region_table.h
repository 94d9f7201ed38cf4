/* How many passes there were through each region and how long they took, nested as the regions are.
 * Its memory is from the pool. */
#ifndef PROF_EXPORT_REGION_TABLE_H
#define PROF_EXPORT_REGION_TABLE_H

#include "base/table.h"
#include "format/span_buckets.h"

#include <prof/reader.h>

/* A sum of histograms. All zeros is empty. */
struct pass_figures {
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t *rows[SPAN_ROWS];
};

void figures_add_counts(struct pass_figures *figures, const struct prof_span_counts *counts);
void figures_add(struct pass_figures *figures, const struct pass_figures *more);
void figures_clear(struct pass_figures *figures);

/* The least length that `percent` of the passes did not exceed. */
uint64_t figures_percentile_ns(const struct pass_figures *figures, unsigned percent);

struct region_row {
    const struct region_row *parent;
    const char *name;
    /* Not part of the key. */
    uint32_t depth; /* from 0 */
    struct pass_figures counted;
    struct pass_figures kept; /* of the passes that were kept singly */
    uint64_t cpu_ns;          /* sampled, with the regions within it */
    /* Passes whose whole length is unknown. One pass may be both. */
    uint64_t began_earlier;
    uint64_t unfinished;
    uint64_t incomplete;
    uint64_t longest_incomplete_ns;
};

/* All zeros is empty. */
struct region_table {
    struct table rows;
    struct table names;
    uint64_t uncounted;
    uint64_t dropped;
    uint64_t longest_dropped_ns;
    uint64_t threshold_ns; /* the highest */
};

/* Finds or adds the row of the innermost region. NULL if there is none. */
struct region_row *region_table_row(struct region_table *table, const struct prof_tags *tags);

/* Takes samples, spans and their counts. */
void region_table_add(struct region_table *table, const struct prof_event *event);

/* Whether every pass of this length or more was kept singly. */
bool region_table_kept_all_from(const struct region_table *table, uint64_t ns);

/* For a reader with PROF_FILTER_SLOWER_THAN, whose buckets do not end exactly at that length: where
 * all slow passes were kept singly, takes the figures from those. */
void region_table_refine(struct region_table *table, uint64_t slower_than_ns);

/* Each row before those within it, and the longest in all first. The array is new. */
struct region_row **region_table_in_order(const struct region_table *table);

void region_table_clear(struct region_table *table);

static inline uint64_t region_max_ns(const struct region_row *row)
{
    return row->longest_incomplete_ns > row->counted.max_ns ? row->longest_incomplete_ns
                                                            : row->counted.max_ns;
}

#endif
