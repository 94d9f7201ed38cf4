#include "text/metric.h"

#include <inttypes.h>
#include <math.h>
#include <prof/reader.h>
#include <stdio.h>

const struct metric_info metrics[METRIC_COUNT] = {
    [METRIC_CPU] = {"cpu", "CPU time", "time", "ns", 0},
    [METRIC_WALL] = {"wall", "Wall time", "time", "ns", PROF_READ_WALL},
    [METRIC_LIVE] = {"live", "Live memory", "memory", "bytes", PROF_READ_LIVE},
    [METRIC_PEAK] = {"peak", "Peak memory", "memory", "bytes", PROF_READ_PEAK},
    [METRIC_ALLOCATED] = {"allocated", "Allocated", "memory", "bytes", PROF_READ_ALLOCATED},
    [METRIC_ALLOCATIONS] = {"allocations", "Allocations", "allocations", "count",
                            PROF_READ_ALLOCATIONS},
};

enum metric metric_of_flags(unsigned read_flags)
{
    for (enum metric each = 0; each < METRIC_COUNT; each++) {
        if (read_flags & metrics[each].read_flag) {
            return each;
        }
    }
    return METRIC_CPU;
}

static struct short_text count_text(uint64_t count)
{
    struct short_text result;
    if (count < 10000000) {
        snprintf(result.text, sizeof result.text, "%" PRIu64, count);
    } else {
        bool is_huge = count >= UINT64_C(10000000000);
        snprintf(result.text, sizeof result.text, "%.1f %c", (double)count / (is_huge ? 1e9 : 1e6),
                 is_huge ? 'G' : 'M');
    }
    return result;
}

struct short_text amount_text(enum metric metric, uint64_t amount)
{
    if (!metric_is_of_heap(metric)) {
        return duration_text(amount);
    }
    return metric == METRIC_ALLOCATIONS || amount == 0 ? count_text(amount) : size_text(amount);
}

struct short_text amount_key(enum metric metric, const char *stem)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%s_%s", stem, metrics[metric].unit);
    return result;
}

uint64_t error_of_variance(double variance)
{
    double error = 1.96 * sqrt(variance);
    return error < 0x1p63 ? (uint64_t)error : INT64_MAX;
}
