/* The segment that a recording is writing. Its file is made by the first write. */
#ifndef PROF_WRITER_OPEN_SEGMENT_H
#define PROF_WRITER_OPEN_SEGMENT_H

#include "writer/segment_store.h"

struct open_segment {
    struct segment_store *store;
    struct segment_name name;
    struct own_fd file;
    uint64_t size;
    uint64_t whole_size; /* up to the end of the last whole chunk */
    uint64_t claimed_size;
};

/* The one before must have been finished or discarded. `start_ns` is by clock_now. */
void open_segment_begin(struct open_segment *segment, struct segment_store *store,
                        uint64_t start_ns);

/* Writes what is left of one chunk. Like write, but returns a negative errno. */
long open_segment_write(struct open_segment *segment, const uint8_t *bytes, size_t size);

/* Whether somebody has deleted or moved its file. */
bool open_segment_is_gone(const struct open_segment *segment);

/* Gives it its final name. Returns 0, or a negative errno after which it is still open. */
int open_segment_finish(struct open_segment *segment, uint64_t end_ns);

void open_segment_discard(struct open_segment *segment);

#endif
