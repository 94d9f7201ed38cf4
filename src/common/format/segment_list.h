/* The segments in a directory, for those who read them. */
#ifndef PROF_FORMAT_SEGMENT_LIST_H
#define PROF_FORMAT_SEGMENT_LIST_H

#include "format/segment_file.h"

#include <stddef.h>

struct segment {
    struct segment_name name;
    int64_t start_ns;
    int64_t end_ns; /* INT64_MAX while it is open */

    /* Only in a list. */
    char *path;
    uid_t user; /* in whose subdirectory it is, where a link must not be followed; or 0 */
};

struct segment_list {
    struct segment *items; /* the oldest first */
    size_t count;
};

/* Whether the file is named like a segment, or like one that has been compressed since. */
bool segment_of_path(const char *path, struct segment *segment);

/* Whether they are one segment, though it may have been finished or compressed in between. */
bool segment_is_same(const struct segment *left, const struct segment *right);

/* Asks its lock, as the pid in its name may be of another namespace. One that may not be opened is
 * taken to have a writer. */
bool segment_has_writer(const struct segment *segment);

/* It covers the users' subdirectories. Returns false, with errno set and the list empty, on
 * failure. */
bool segment_list_load(struct segment_list *list, const char *directory);
void segment_list_clear(struct segment_list *list);

#endif
