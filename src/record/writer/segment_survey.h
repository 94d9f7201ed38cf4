/* One pass over a directory of segments and its users' subdirectories, under its lock. */
#ifndef PROF_WRITER_SEGMENT_SURVEY_H
#define PROF_WRITER_SEGMENT_SURVEY_H

#include "writer/segment_store.h"

enum { SURVEY_OLDEST = 256 };

struct usage {
    uint64_t bytes;
    uint64_t files;
};

struct finished_segment {
    char name[SEGMENT_NAME_SIZE];
    uint64_t bytes;
    uid_t user; /* in whose subdirectory it is; or 0 */
};

struct survey {
    /* Given by the caller. */
    const struct segment_store *store;
    struct store_bounds bounds;
    uid_t left_out; /* a user whose subdirectory is not counted; or 0 */

    struct usage all;
    struct usage fixed; /* what the caller cannot delete, with all that writers have claimed */
    uid_t writing_user; /* one whose subdirectory has a writer; or 0 */
    size_t oldest_count;
    struct finished_segment oldest[SURVEY_OLDEST]; /* the oldest first */
};

static inline uint64_t in_whole_blocks(uint64_t bytes)
{
    return (bytes + STORE_BLOCK_SIZE - 1) / STORE_BLOCK_SIZE * STORE_BLOCK_SIZE;
}

static inline bool usage_fits(const struct usage *usage, const struct store_bounds *bounds,
                              uint64_t more_bytes, uint64_t more_files)
{
    return usage->bytes + more_bytes <= bounds->max_bytes &&
           (!bounds->max_files || usage->files + more_files <= bounds->max_files);
}

/* On its way it finishes abandoned segments and deletes those past their age. `new_name` may be
 * NULL; see struct store_claim. Returns 0 or a negative errno. */
int survey_take(struct survey *survey, struct segment_name *new_name);

/* Returns whether the segment is gone. A file that only has a segment's name is left alone, and is
 * not counted any more. */
bool survey_delete(struct survey *survey, const struct finished_segment *segment);

#endif
