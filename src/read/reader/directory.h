/* The segments in a directory. */
#ifndef PROF_READER_DIRECTORY_H
#define PROF_READER_DIRECTORY_H

#include "reader/list.h"

#include <stdint.h>

/* What stays the same in a segment's name when it is finished. */
struct segment_key {
    uint64_t pid;
    uint64_t number;
};

struct segment {
    struct segment_key key;
    int64_t start_ns;
    int64_t end_ns; /* INT64_MAX while it is open */
    char path[];
};

/* Fills in all but the path. Returns false if it is not a segment's file name. */
bool segment_parse_name(const char *name, struct segment *segment);

/* Lists the segments, oldest first. Returns 0 or a negative errno. */
int directory_list(const char *path, struct list *segments);

void directory_free_list(struct list *segments);

#endif
