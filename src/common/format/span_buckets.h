/* The buckets that spans are counted in, by their length in nanoseconds. Lengths below 64 have one
 * each. From there on every doubling is a row of 32, so a bucket's middle is within 1.6% of all
 * that it holds. The last one, at 78 hours, also takes whatever is longer. */
#ifndef PROF_FORMAT_SPAN_BUCKETS_H
#define PROF_FORMAT_SPAN_BUCKETS_H

#include <stdint.h>

enum {
    SPAN_ROW_BITS = 5,
    SPAN_ROW_SIZE = 1 << SPAN_ROW_BITS,
    SPAN_ROWS = 44,
    SPAN_BUCKETS = SPAN_ROWS * SPAN_ROW_SIZE,
};

static inline uint32_t span_bucket_of(uint64_t ns)
{
    uint32_t shift = (uint32_t)(63 - SPAN_ROW_BITS - __builtin_clzll(ns | SPAN_ROW_SIZE));
    uint32_t bucket = shift * SPAN_ROW_SIZE + (uint32_t)(ns >> shift);
    return bucket < SPAN_BUCKETS ? bucket : SPAN_BUCKETS - 1;
}

/* The least length that it holds. */
static inline uint64_t span_bucket_start(uint32_t bucket)
{
    uint32_t shift = bucket < SPAN_ROW_SIZE ? 0 : bucket / SPAN_ROW_SIZE - 1;
    return (uint64_t)(bucket - shift * SPAN_ROW_SIZE) << shift;
}

static inline uint64_t span_bucket_middle(uint32_t bucket)
{
    return (span_bucket_start(bucket) + span_bucket_start(bucket + 1)) / 2;
}

#endif
