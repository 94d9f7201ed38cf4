/* What weights measure. Every view and export gets its words and units from here. */
#ifndef PROF_TEXT_METRIC_H
#define PROF_TEXT_METRIC_H

#include "text/quantity.h"

#include <stdbool.h>

enum metric {
    METRIC_CPU,
    METRIC_WALL,
    METRIC_LIVE,
    METRIC_PEAK,
    METRIC_ALLOCATED,
    METRIC_ALLOCATIONS,
    METRIC_COUNT,
};

#define METRIC_NAMES "cpu, wall, live, peak, allocated or allocations"

struct metric_info {
    const char *name;  /* as --metric takes it */
    const char *title; /* "CPU time" */
    const char *noun;  /* "time" */
    const char *unit;  /* "ns", "bytes" or "count" */
    unsigned read_flag;
};

extern const struct metric_info metrics[METRIC_COUNT];

/* The one that these flags of the reader's choose. */
enum metric metric_of_flags(unsigned read_flags);

/* Those of the heap are estimates, with an error. */
static inline bool metric_is_of_heap(enum metric metric)
{
    return metric >= METRIC_LIVE;
}

/* Whether it is a state at one moment, and not a sum over time. */
static inline bool metric_is_level(enum metric metric)
{
    return metric == METRIC_LIVE || metric == METRIC_PEAK;
}

struct short_text amount_text(enum metric metric, uint64_t amount);

/* A JSON member's name with the unit, such as "self_ns". */
struct short_text amount_key(enum metric metric, const char *stem);

/* How far from an estimate the truth is at most, 95% of the time. */
uint64_t error_of_variance(double variance);

#endif
