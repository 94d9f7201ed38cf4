/* What is done to one segment's file, by its writer or by whoever tidies up. `directory` is the one
 * that holds it. Those that return a number give 0 or a negative errno. */
#ifndef PROF_WRITER_SEGMENT_FILES_H
#define PROF_WRITER_SEGMENT_FILES_H

#include "base/own_fd.h"
#include "format/segment_file.h"

/* It follows no link, and does not wait for a FIFO. On failure errno says why. */
struct own_fd segment_open(const struct own_fd *directory, const char *name, int flags);

int segment_delete(const struct own_fd *directory, const char *name);

/* With the store's lock: cuts an open segment to `size` and gives it its final name, or deletes it
 * if that leaves nothing. */
int segment_finish(const struct own_fd *directory, int fd, const struct segment_name *name,
                   uint64_t size, uint64_t end_unix_ns);

#endif
