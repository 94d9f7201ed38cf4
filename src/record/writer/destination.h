/* Writes to a descriptor without changing its flags, and never waits for a reader. The calling
 * thread must have SIGPIPE and SIGXFSZ blocked.
 *
 * Any number of recordings, of any processes, may share one descriptor. A file or a pipe takes each
 * chunk in one piece, but a socket may take a part, and then nobody else must write until the rest
 * has followed. They agree by record locks, which the kernel keeps for sockets and pipes as it does
 * for files. Such a lock belongs to a descriptor table, and each writer has a table of its own. */
#ifndef PROF_WRITER_DESTINATION_H
#define PROF_WRITER_DESTINATION_H

#include "base/own_fd.h"

#include <stdint.h>

enum destination_kind {
    DESTINATION_FILE, /* blocks as write does */
    DESTINATION_PIPE, /* or a terminal */
    DESTINATION_SOCKET,
};

struct destination {
    enum destination_kind kind;
    struct own_fd fd;
    bool is_borrowed;    /* from the host, so it is checked before each write and never closed */
    bool is_exclusive;   /* nobody else writes to it */
    bool shares_timeout; /* with the other processes of one command */
    bool has_lock;       /* on a socket: a part of a chunk is sent */
    bool awaits_lock;
    bool lacks_nowait;      /* the kernel cannot do single non-blocking writes here */
    struct own_fd reopened; /* then this is the same pipe, opened non-blocking */
};

/* Checks that a host's descriptor can be written to. Returns 0 or a failure(). */
int destination_borrow(struct destination *destination, int fd);

/* An output_write_function. Gives -EAGAIN if the reader is behind. */
long destination_write(void *destination, const uint8_t *bytes, size_t size);

/* Waits until a write may succeed, or the time has passed. */
void destination_await(const struct destination *destination, int timeout_ms);

/* With `shares_timeout`: one process that has waited for the reader in vain marks the descriptor,
 * so that those after it need not. The mark stays until somebody has written again. */
void destination_mark_stuck(const struct destination *destination, bool is_stuck);
bool destination_is_marked_stuck(const struct destination *destination);

void destination_close(struct destination *destination);

#endif
