#include "live/pass_window.h"

#include "base/clock.h"
#include "live/aggregate.h"

#include <string.h>

/* With no histogram for this long, there were no passes. */
#define SILENCE_NS INT64_C(1500000000)

struct recent_counts {
    struct recent_counts *next;
    uint32_t sum;
    int64_t time_ns;
    struct prof_span_counts counts;
    uint64_t buckets[];
};

static void drop_oldest(struct pass_window *window)
{
    struct recent_counts *oldest = window->oldest;
    window->oldest = oldest->next;
    pool_free(oldest);
}

void pass_window_add(struct pass_window *window, const struct prof_event *event,
                     const struct prof_tags *kept)
{
    const struct prof_span_counts *counts = event->counts;
    if (!counts || !counts->count || !kept->region_count) {
        return;
    }
    struct pass_sum key = {.thread = event->thread, .tags = kept};
    struct pass_sum *sum =
        table_row(&window->sums, &key, offsetof(struct pass_sum, total), sizeof key);
    figures_add_counts(&sum->total, counts);

    size_t size = counts->bucket_count * sizeof(uint64_t);
    struct recent_counts *recent = pool_alloc(1, sizeof *recent + 2 * size);
    *recent = (struct recent_counts){NULL, row_number(sum), event->time_ns, *counts};
    recent->counts.bucket_counts = memcpy(recent->buckets, counts->bucket_counts, size);
    recent->counts.bucket_lengths_ns =
        memcpy(recent->buckets + counts->bucket_count, counts->bucket_lengths_ns, size);
    *(window->oldest ? &window->newest->next : &window->oldest) = recent;
    window->newest = recent;
    while (event->time_ns - window->oldest->time_ns > AGGREGATE_SECONDS * (int64_t)NS_PER_SECOND) {
        drop_oldest(window);
    }
}

void pass_window_clear(struct pass_window *window)
{
    while (window->oldest) {
        drop_oldest(window);
    }
    for (uint32_t i = 0; i < window->sums.count; i++) {
        figures_clear(&((struct pass_sum *)window->sums.rows[i])->total);
    }
    table_clear(&window->sums);
    *window = (struct pass_window){0};
}

struct pass_snapshot pass_window_copy(const struct pass_window *window, int64_t since_ns,
                                      int64_t last_ns)
{
    struct pass_snapshot copy = {pool_alloc(window->sums.count, sizeof *copy.sums),
                                 window->sums.count, since_ns, last_ns};
    if (window->oldest && last_ns - window->newest->time_ns < SILENCE_NS) {
        copy.until_ns = window->newest->time_ns;
        copy.since_ns -= last_ns - copy.until_ns;
    }
    for (uint32_t i = 0; i < copy.count; i++) {
        const struct pass_sum *sum = window->sums.rows[i];
        copy.sums[i] = (struct pass_sum){.thread = sum->thread, .tags = sum->tags};
        figures_add(&copy.sums[i].total, &sum->total);
    }
    int64_t wanted_ns = copy.since_ns;
    for (const struct recent_counts *each = window->oldest; each; each = each->next) {
        int64_t from_ns = each->time_ns - (int64_t)each->counts.period_ns;
        if (each->time_ns > wanted_ns) {
            figures_add_counts(&copy.sums[each->sum].recent, &each->counts);
            copy.since_ns = from_ns < copy.since_ns ? from_ns : copy.since_ns;
        }
    }
    return copy;
}

void pass_snapshot_free(struct pass_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        figures_clear(&snapshot->sums[i].total);
        figures_clear(&snapshot->sums[i].recent);
    }
    pool_free(snapshot->sums);
}
