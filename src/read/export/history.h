/* Every event of a log in memory, for the formats that have a time axis. */
#ifndef PROF_EXPORT_HISTORY_H
#define PROF_EXPORT_HISTORY_H

#include "export/source.h"
#include "export/stack_tree.h"

/* A thread under its latest name. */
struct history_thread {
    struct {
        uint64_t process_key;
        uint64_t serial;
    } key;
    const struct prof_thread_info *info;
    const struct prof_recording_info *recording; /* the first that had it */
    uint64_t cpu_ns;
    /* Its moments, once they are sorted by time. */
    const struct moment *moments;
    size_t moment_count;
    const struct history_pass *passes; /* likewise */
    size_t pass_count;
};

/* What a thread waited for, or the mode in which it ran. All zeros if that is not known. */
struct history_wait {
    uint64_t lock_address;
    uint32_t state;
    uint32_t holder_tid;
    uint32_t is_on_disk;
    uint32_t mode;
};

/* CPU time or waiting time in one stack. A loss that has both makes two. */
struct moment {
    int64_t time_ns; /* when a sample was taken, or a wait began */
    uint64_t ns;
    double variance; /* of an estimate */
    uint64_t number; /* as in struct prof_event */
    uint32_t node;
    uint32_t thread;
    uint32_t tags;
    uint32_t recording;
    uint32_t wait;
    uint8_t type; /* a prof_event_type */
    bool is_waiting;
};

/* A pass through the innermost of these regions. */
struct history_pass {
    struct prof_span span;
    int64_t end_ns;
    const struct prof_tags *tags;
    uint32_t thread;
};

struct pass_key {
    uint64_t process_key;
    uint64_t id;
};

/* Says that a moment lies within a pass. It holds until the moments are sorted. */
struct inclusion {
    struct pass_key key;
    size_t moment;
};

struct history {
    enum metric metric; /* with one of the heap, its weights take the place of CPU time */
    struct stack_tree tree;
    struct table threads;    /* of struct history_thread */
    struct table tags;       /* pointers to struct prof_tags */
    struct table recordings; /* pointers to struct prof_recording_info */
    struct table waits;      /* of struct history_wait */
    struct moment *moments;
    size_t count;
    size_t capacity;
    struct history_pass *passes;
    size_t pass_count;
    size_t pass_capacity;
    struct inclusion *inclusions; /* only if the source wants them */
    size_t inclusion_count;
    size_t inclusion_capacity;
    int64_t first_ns;
    int64_t last_ns;
};

/* Returns 0 or the reader's error. */
int history_load(struct history *history, struct export_source *source, place_of_frame *place_of,
                 bool with_waits);

/* Sorts by thread and time, and gives each thread its moments and passes. */
void history_sort_by_time(struct history *history);

/* The thread with the most CPU time, or 0. */
uint32_t history_busiest_thread(const struct history *history);

static inline const char *history_thread_name(const struct history_thread *thread)
{
    return thread->info->tid ? thread->info->name : "process";
}

static inline const char *history_pass_name(const struct history_pass *pass)
{
    return pass->tags->regions[pass->tags->region_count - 1];
}

static inline uint64_t history_offset_ns(const struct history *history, int64_t time_ns)
{
    return (uint64_t)time_ns - (uint64_t)history->first_ns;
}

#endif
