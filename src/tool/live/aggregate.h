/* What `prof top` remembers: sums since it began, and the events of the last minute. */
#ifndef PROF_LIVE_AGGREGATE_H
#define PROF_LIVE_AGGREGATE_H

#include "base/table.h"

#include <prof/reader.h>

enum { AGGREGATE_SECONDS = 60 };

struct times {
    uint64_t cpu_ns; /* or the weight, with a metric of the heap */
    uint64_t wait_ns;
};

/* The time that one thread spent in one stack and state, with one set of tags. */
struct bucket {
    const struct prof_stack *stack;
    const struct prof_thread_info *thread;
    const struct prof_tags *tags;
    const struct prof_recording_info *recording;
    uint16_t type; /* these four as in its events, in a size that leaves no padding */
    uint16_t code;
    uint16_t mode;
    uint16_t is_on_disk;
    /* Not part of the key. */
    struct times total;
    struct times recent; /* only in copies */
};

/* All zeros is empty. */
struct aggregate {
    struct table buckets;
    struct table texts; /* of regions and labels */
    struct table lists; /* of pointers to those */
    struct table tags;
    struct recent_event *events;
    size_t event_count;
    size_t event_capacity;
    size_t events_after_trim;
    int64_t first_ns; /* 0 until there is an event */
    int64_t last_ns;
};

/* Tags that last until the aggregate is cleared. The reader's own could never be freed, and labels
 * such as request ids have no end. */
const struct prof_tags *aggregate_keep_tags(struct aggregate *aggregate,
                                            const struct prof_tags *tags);

void aggregate_add(struct aggregate *aggregate, const struct prof_event *event,
                   const struct prof_tags *kept);

/* One event that stands for these times of the bucket. */
struct prof_event bucket_event(const struct bucket *bucket, const struct times *times,
                               bool is_wall);

/* Whether it has grown so large that it should be cleared. */
bool aggregate_is_full(const struct aggregate *aggregate);

/* Copies the `aggregate->buckets.count` buckets, with the time after `since_ns` as the recent one.
 */
void aggregate_copy(const struct aggregate *aggregate, int64_t since_ns, struct bucket *buckets);

void aggregate_clear(struct aggregate *aggregate);

#endif
