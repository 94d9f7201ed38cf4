/* Each point is the sum of the latest readings of all processes that are running. If there are too
 * many, those close in time make one, which has their highest values. */
#include "export/page_memory.h"

#include "base/compare.h"

#include <stdlib.h>

enum { MAX_POINTS = 4000 };

struct process {
    uint64_t key;
    const struct memory_reading *last; /* of all */
    struct memory_reading latest;      /* so far */
};

static int by_time(const void *left, const void *right)
{
    const struct memory_reading *a = left;
    const struct memory_reading *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static struct process *process_of(struct table *processes, const struct memory_reading *reading)
{
    return table_row(processes, &reading->recording->process_key, sizeof(uint64_t),
                     sizeof(struct process));
}

static void replace(struct memory_reading *sum, struct process *process, struct memory_reading next)
{
    sum->resident_bytes += next.resident_bytes - process->latest.resident_bytes;
    sum->live_bytes += next.live_bytes - process->latest.live_bytes;
    process->latest = next;
}

static uint64_t higher(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* There is a reading at least. Returns the number of points. */
static size_t add_up(struct memory_reading *points, struct memory_reading *readings, size_t count)
{
    qsort(readings, count, sizeof *readings, by_time);
    struct table processes = {0};
    for (size_t i = 0; i < count; i++) {
        process_of(&processes, &readings[i])->last = &readings[i];
    }
    int64_t step_ns = (readings[count - 1].time_ns - readings[0].time_ns) / MAX_POINTS + 1;
    struct memory_reading sum = {0};
    size_t point_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct process *process = process_of(&processes, &readings[i]);
        replace(&sum, process, readings[i]);
        if (!point_count || readings[i].time_ns - points[point_count - 1].time_ns >= step_ns) {
            points[point_count++].time_ns = readings[i].time_ns;
        }
        struct memory_reading *point = &points[point_count - 1];
        point->resident_bytes = higher(point->resident_bytes, sum.resident_bytes);
        point->live_bytes = higher(point->live_bytes, sum.live_bytes);
        if (process->last == &readings[i]) {
            replace(&sum, process, (struct memory_reading){0});
        }
    }
    return point_count;
}

void page_write_memory(struct json *json, struct export_source *source, int64_t origin_ns)
{
    struct memory_reading *points = pool_alloc(MAX_POINTS + 1, sizeof *points);
    size_t count =
        source->reading_count ? add_up(points, source->readings, source->reading_count) : 0;
    json_open(json, "memory", '{');
    JSON_ARRAY(json, "time", i, count, json_signed(json, NULL, points[i].time_ns - origin_ns));
    JSON_NUMBERS(json, "resident", i, count, points[i].resident_bytes);
    JSON_NUMBERS(json, "live", i, count, points[i].live_bytes);
    json_close(json, '}');
}
