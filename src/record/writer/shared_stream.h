/* How recordings, of any processes, share one socket or pipe.
 *
 * A file or a pipe takes each chunk in one piece, but a socket may take a part, and then nobody
 * else must write until the rest has followed. So writers take turns by record locks, which the
 * kernel keeps for sockets and pipes as it does for files. Such a lock belongs to a descriptor
 * table, and each writer has a table of its own. Where locks are refused, they do without. */
#ifndef PROF_WRITER_SHARED_STREAM_H
#define PROF_WRITER_SHARED_STREAM_H

#include "base/own_fd.h"

enum turn {
    TURN_NONE,
    TURN_AWAITED,
    TURN_HELD,
};

/* It never waits: call it again while the turn is awaited. */
enum turn turn_try(const struct own_fd *stream);

/* Gives it up, whether held or awaited. Returns TURN_NONE. */
enum turn turn_end(const struct own_fd *stream, enum turn turn);

/* A process that has waited for the reader in vain marks the stream, so that those after it need
 * not. The mark belongs to the open file, which they inherit, so it outlives its maker. */
void stream_mark_stuck(const struct own_fd *stream, bool is_stuck);
bool stream_is_marked_stuck(const struct own_fd *stream);

#endif
