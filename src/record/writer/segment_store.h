/* A directory of segments, and its bounds. For a thread of the library's own.
 *
 * Segments are created, renamed, deleted and given more room only under a lock on the directory.
 * The listing is thus the one account of what is used, for all processes and across restarts. */
#ifndef PROF_WRITER_SEGMENT_STORE_H
#define PROF_WRITER_SEGMENT_STORE_H

#include "base/own_fd.h"
#include "format/segment_file.h"

#include <limits.h>

enum { STORE_BLOCK_SIZE = 4096 }; /* files are counted in whole blocks, as they take up the disk */

struct store_bounds {
    uint64_t max_bytes;
    uint64_t max_files;  /* 0: any number */
    uint64_t max_age_ns; /* 0: any age */
};

struct segment_store {
    char path[PATH_MAX]; /* absolute */
    struct store_bounds bounds;
    uint64_t unix_offset_ns; /* turns clock_now into Unix time, as the log's header does */
    struct own_fd directory;
};

/* What a writer asks for. */
struct store_claim {
    struct segment_name
        *new_name; /* if it wants a new file; its number is raised if that is taken */
    uint64_t least_bytes;
    uint64_t bytes; /* going in, what it would like; coming out, what it has got */
};

/* For the host's thread: makes the directory, and checks it. Returns 0 or a failure(). */
int store_prepare(struct segment_store *store, const char *path, const struct store_bounds *bounds);

/* Opens what the path names now, making it again if need be. Returns 0 or a negative errno. */
int store_open(struct segment_store *store);

/* Returns 0 or a negative errno; -EAGAIN if another process keeps the lock. */
int store_lock(struct segment_store *store);
void store_unlock(struct segment_store *store);

/* With the lock: tidies segments that a crash left open, and deletes the oldest until the bounds
 * hold with the claim. Returns 0 or a negative errno; -EDQUOT if open segments have all the room.
 */
int store_make_room(struct segment_store *store, struct store_claim *claim);

/* With the lock: cuts an open segment to `size` and gives it its final name, or deletes it if that
 * leaves nothing. Returns 0 or a negative errno. */
int store_finish(struct segment_store *store, int fd, const struct segment_name *name,
                 uint64_t size, uint64_t end_unix_ns);

/* These two are like the calls that they wrap, within the directory. */
struct own_fd store_open_file(const struct segment_store *store, const char *name, int flags);
int store_delete(const struct segment_store *store, const char *name);

#endif
