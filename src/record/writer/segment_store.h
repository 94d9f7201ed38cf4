/* A directory of segments, and its bounds. For a thread of the library's own.
 *
 * Segments are created, renamed, deleted and given more room only under a lock on the directory.
 * The listing is thus the one account of what is used, for all processes and across restarts.
 *
 * A process writes its segments in its home: the directory itself or, once it has given up root,
 * its user's subdirectory. The lock and the bounds are still those of the whole, and each process
 * deletes the oldest of the segments that it may. A user to whom the directory is closed sees only
 * its home, and keeps that within half the bounds. Root leaves it that half. */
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
    uint64_t unix_offset_ns;      /* turns clock_now into Unix time, as the log's header does */
    struct own_fd directory;      /* not open if it is closed to the user */
    struct own_fd user_directory; /* open if that is the home */
    uid_t user;                   /* who owns that; or 0 */
};

static inline const struct own_fd *store_home(const struct segment_store *store)
{
    return store->user ? &store->user_directory : &store->directory;
}

/* The outermost directory that is open. It has the lock and the request for a switch. */
static inline const struct own_fd *store_top(const struct segment_store *store)
{
    return store->directory.number >= 0 ? &store->directory : &store->user_directory;
}

/* What a writer asks for. */
struct store_claim {
    struct segment_name
        *new_name; /* if it wants a new file; its number is raised if that is taken */
    uint64_t least_bytes;
    uint64_t bytes; /* going in, what it would like; coming out, what it has got */
};

/* For the host's thread. Returns 0 or a failure(). */
int store_init(struct segment_store *store, const char *path, const struct store_bounds *bounds);

/* For the host's thread: makes the directory, and checks it. Returns 0 or a failure(). */
int store_prepare(struct segment_store *store);

/* Takes as its home a user's directory that the process has inherited, and closes `inherited`. */
void store_adopt(struct segment_store *store, struct own_fd inherited);

/* Takes the descriptor. If that is not open, the home is the directory itself. */
void store_set_home(struct segment_store *store, struct own_fd user_directory, uid_t user);

void store_close(struct segment_store *store);

/* Opens what the path names now, making it again if need be. Returns 0 or a negative errno. */
int store_open(struct segment_store *store);

/* Returns 0 or a negative errno; -EAGAIN if another process keeps the lock. */
int store_lock(struct segment_store *store);
void store_unlock(struct segment_store *store);

/* A process that has waited for the lock in vain marks the directory, so that those after it need
 * not. The next to get the lock takes the mark away. */
void store_mark_stuck(const struct segment_store *store);
bool store_is_marked_stuck(const struct segment_store *store);

#endif
