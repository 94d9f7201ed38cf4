/* Which events the caller wants, and what to say if there are none. */
#ifndef PROF_READER_FILTER_H
#define PROF_READER_FILTER_H

#include "reader/list.h"
#include "reader/report.h"
#include "reader/times.h"

enum { NAMED_FILTER_KINDS = PROF_FILTER_LABEL + 1, MAX_CHOICES = 20 };

/* The values asked for of one kind, and a few of those that the log offers. */
struct named_filter {
    struct list wanted;
    size_t unmatched_count;
    char *choices[MAX_CHOICES];
    size_t choice_count;
    bool has_more_choices;
};

struct filter {
    struct named_filter named[NAMED_FILTER_KINDS];
    unsigned modes;   /* a bit for each that is wanted; 0 takes all */
    bool lacks_modes; /* some recording does */
    bool has_slower_than;
    uint64_t slower_than_ns;
    bool has_range;
    bool has_origin; /* from then on, the range is known in numbers */
    struct time_point from;
    struct time_point to;
    int64_t from_ns;
    int64_t to_ns;
    int64_t log_first_ns; /* of all that was seen, in the range or not */
    int64_t log_last_ns;
};

void filter_init(struct filter *filter);
void filter_clear(struct filter *filter);

int filter_add(struct filter *filter, enum prof_filter kind, const char *value);
void filter_set_range(struct filter *filter, int64_t from_ns, int64_t to_ns);

/* The first call fixes what offsets and times of day refer to. */
void filter_set_origin(struct filter *filter, struct reporter *reporter, int64_t log_start_ns,
                       int64_t day_ns);

/* Whether the span from `first_ns` to `last_ns`, both included, meets the time range. */
bool filter_takes_span(struct filter *filter, int64_t first_ns, int64_t last_ns);

bool filter_takes_recording(struct filter *filter, const struct prof_recording_info *recording);
bool filter_takes_thread(struct filter *filter, const struct prof_thread_info *thread);
bool filter_takes_tags(struct filter *filter, const struct prof_tags *tags);

static inline bool filter_takes_mode(const struct filter *filter, enum prof_mode mode)
{
    return !filter->modes || filter->modes >> mode & 1;
}

/* Whether a region filter names this very region. */
bool filter_names_region(const struct filter *filter, const char *name);

/* At the end of the input: warns of each filter that matched nothing, saying what there is. */
void filter_explain(const struct filter *filter, struct reporter *reporter);

#endif
