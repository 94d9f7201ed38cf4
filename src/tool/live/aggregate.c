#include "live/aggregate.h"

#include "base/clock.h"
#include "format/format.h"

enum {
    MOST_ROWS = 250000,
    FEWEST_EVENTS_TO_TRIM = 4096,
};

struct recent_event {
    uint32_t bucket;
    int64_t end_ns;
    struct times times;
};

struct kept_tags {
    const void *lists[2]; /* the key */
    struct prof_tags tags;
};

static const char *keep_text(struct aggregate *aggregate, const char *text)
{
    uint32_t number = table_add_text(&aggregate->texts, text);
    return aggregate->texts.rows[number];
}

const struct prof_tags *aggregate_keep_tags(struct aggregate *aggregate,
                                            const struct prof_tags *tags)
{
    const char *regions[FORMAT_MAX_REGIONS];
    struct prof_tag labels[FORMAT_MAX_LABELS];
    for (uint32_t i = 0; i < tags->region_count; i++) {
        regions[i] = keep_text(aggregate, tags->regions[i]);
    }
    for (uint32_t i = 0; i < tags->label_count; i++) {
        labels[i] = (struct prof_tag){keep_text(aggregate, tags->labels[i].key),
                                      keep_text(aggregate, tags->labels[i].value)};
    }
    size_t regions_size = tags->region_count * sizeof *regions;
    size_t labels_size = tags->label_count * sizeof *labels;
    struct prof_tags kept = {
        .region_count = tags->region_count,
        .label_count = tags->label_count,
        .regions = table_row(&aggregate->lists, regions, regions_size, regions_size),
        .labels = table_row(&aggregate->lists, labels, labels_size, labels_size),
    };
    const void *key[] = {kept.regions, kept.labels};
    struct kept_tags *row = table_row(&aggregate->tags, key, sizeof key, sizeof *row);
    row->tags = kept;
    return &row->tags;
}

static void trim_events(struct aggregate *aggregate)
{
    int64_t oldest_ns = aggregate->last_ns - AGGREGATE_SECONDS * (int64_t)NS_PER_SECOND;
    size_t kept = 0;
    for (size_t i = 0; i < aggregate->event_count; i++) {
        if (aggregate->events[i].end_ns >= oldest_ns) {
            aggregate->events[kept++] = aggregate->events[i];
        }
    }
    aggregate->event_count = kept;
    aggregate->events_after_trim = kept;
}

void aggregate_add(struct aggregate *aggregate, const struct prof_event *event,
                   const struct prof_tags *kept)
{
    if (!aggregate->first_ns || event->time_ns < aggregate->first_ns) {
        aggregate->first_ns = event->time_ns;
    }
    aggregate->last_ns = event->time_ns > aggregate->last_ns ? event->time_ns : aggregate->last_ns;
    if (!event->stack || event->type == PROF_EVENT_OVERHEAD ||
        (event->bytes && !event->weight_ns)) {
        return;
    }
    struct bucket key = {
        .stack = event->stack,
        .thread = event->thread,
        .tags = kept,
        .recording = event->recording,
        .type = (uint16_t)event->type,
        .code = (uint16_t)event->code,
        .mode = (uint16_t)event->mode,
        .is_on_disk = event->is_on_disk,
    };
    struct bucket *bucket =
        table_row(&aggregate->buckets, &key, offsetof(struct bucket, total), sizeof key);
    uint64_t amount = event->bytes ? event->weight_ns : event->cpu_ns;
    bucket->total.cpu_ns += amount;
    bucket->total.wait_ns += event->wait_ns;

    if (aggregate->event_count >= FEWEST_EVENTS_TO_TRIM + aggregate->events_after_trim * 3 / 2) {
        trim_events(aggregate);
    }
    aggregate->events = pool_reserve(aggregate->events, &aggregate->event_capacity,
                                     aggregate->event_count + 1, sizeof *aggregate->events);
    aggregate->events[aggregate->event_count++] =
        (struct recent_event){row_number(bucket), event->time_ns, {amount, event->wait_ns}};
}

struct prof_event bucket_event(const struct bucket *bucket, const struct times *times, bool is_wall)
{
    return (struct prof_event){
        .type = (enum prof_event_type)bucket->type,
        .code = bucket->code,
        .recording = bucket->recording,
        .thread = bucket->thread,
        .tags = bucket->tags,
        .stack = bucket->stack,
        .weight_ns = times->cpu_ns + (is_wall ? times->wait_ns : 0),
        .cpu_ns = times->cpu_ns,
        .wait_ns = times->wait_ns,
        .mode = (enum prof_mode)bucket->mode,
        .is_on_disk = bucket->is_on_disk,
    };
}

bool aggregate_is_full(const struct aggregate *aggregate)
{
    return aggregate->buckets.count + aggregate->tags.count > MOST_ROWS;
}

void aggregate_copy(const struct aggregate *aggregate, int64_t since_ns, struct bucket *buckets)
{
    for (uint32_t i = 0; i < aggregate->buckets.count; i++) {
        buckets[i] = *(const struct bucket *)aggregate->buckets.rows[i];
    }
    for (size_t i = 0; i < aggregate->event_count; i++) {
        const struct recent_event *event = &aggregate->events[i];
        if (event->end_ns < since_ns) {
            continue;
        }
        /* A loss stands for many threads, so only a wait can be cut to the window. */
        struct bucket *bucket = &buckets[event->bucket];
        uint64_t room_ns = (uint64_t)(event->end_ns - since_ns);
        bool is_cut = bucket->thread->tid && event->times.wait_ns > room_ns;
        bucket->recent.cpu_ns += event->times.cpu_ns;
        bucket->recent.wait_ns += is_cut ? room_ns : event->times.wait_ns;
    }
}

void aggregate_clear(struct aggregate *aggregate)
{
    table_clear(&aggregate->buckets);
    table_clear(&aggregate->texts);
    table_clear(&aggregate->lists);
    table_clear(&aggregate->tags);
    pool_free(aggregate->events);
    *aggregate = (struct aggregate){0};
}
