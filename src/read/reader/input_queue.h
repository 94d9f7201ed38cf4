/* A reader's inputs, read in turn as one series of chunks. */
#ifndef PROF_READER_INPUT_QUEUE_H
#define PROF_READER_INPUT_QUEUE_H

#include "base/number_map.h"
#include "reader/filter.h"
#include "reader/input.h"

/* Set the first three fields and zero the rest. */
struct input_queue {
    struct reporter *reporter;
    struct filter *filter;
    bool follows;

    struct input *first;
    struct input *last;
    struct list directories;         /* their paths */
    struct number_map seen_segments; /* by a hash of what stays the same in their names */
    int64_t newest_segment_ns;
    uint64_t finished_bytes;
    uint64_t total_bytes;
    uint64_t reported_bytes;
    bool has_unknown_size;
};

/* These return 0 or a negative errno. */
int input_queue_add_path(struct input_queue *queue, const char *path);
int input_queue_add_fd(struct input_queue *queue, int fd, const char *name);
int input_queue_add_memory(struct input_queue *queue, const void *data, size_t size,
                           const char *name);

/* Returns a prof_next, where an event is a chunk, or a negative errno. */
int input_queue_next(struct input_queue *queue, struct chunk *chunk);

void input_queue_wait(const struct input_queue *queue, int timeout_ms);

void input_queue_clear(struct input_queue *queue);

#endif
