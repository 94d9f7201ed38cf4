/* Which group an event belongs to. */
#ifndef PROF_READER_GROUPING_H
#define PROF_READER_GROUPING_H

#include <prof/reader.h>

enum grouping_kind {
    GROUP_NOTHING,
    GROUP_RECORDING,
    GROUP_PROGRAM,
    GROUP_PROCESS,
    GROUP_THREAD,
    GROUP_MODULE,
    GROUP_MODE,
    GROUP_STATE,
    GROUP_REGION,
    GROUP_LABEL,
    GROUP_TIME,
};

struct grouping {
    enum grouping_kind kind;
    char *label_key;
    int64_t period_ns;
    uint64_t numbers[2]; /* hold a key that is made of numbers */
    char *text;          /* holds a key that is made of several names, or a name */
    size_t text_capacity;
};

/* Equal in the events of one group. Valid until the grouping's next call. */
struct group_key {
    const void *bytes;
    size_t size;
};

/* `text` may be NULL. Returns 0, -EINVAL or -ENOMEM. */
int grouping_parse(struct grouping *grouping, const char *text);
void grouping_clear(struct grouping *grouping);

/* `bytes` is NULL if memory runs out. */
struct group_key grouping_key(struct grouping *grouping, const struct prof_event *event);

/* Valid until the grouping's next call. NULL if memory runs out. */
const char *grouping_name(struct grouping *grouping, const struct prof_event *event);

/* The start of the period that holds `time_ns`. */
int64_t grouping_period_start(const struct grouping *grouping, int64_t time_ns);

#endif
