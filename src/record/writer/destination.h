/* Writes to a descriptor without changing its flags, and never waits for a reader. The calling
 * thread must have SIGPIPE and SIGXFSZ blocked. */
#ifndef PROF_WRITER_DESTINATION_H
#define PROF_WRITER_DESTINATION_H

#include "writer/shared_stream.h"

#include <stdint.h>

enum destination_kind {
    DESTINATION_FILE, /* blocks as write does */
    DESTINATION_PIPE, /* or a terminal */
    DESTINATION_SOCKET,
};

struct destination {
    enum destination_kind kind;
    struct own_fd fd;
    bool is_borrowed;       /* from the host, so it is checked before each write and never closed */
    bool is_exclusive;      /* nobody else writes to it */
    bool shares_timeout;    /* with the other processes of one command */
    bool shares_writer;     /* with other outputs: see shared_writer.h */
    enum turn turn;         /* at a socket */
    bool lacks_nowait;      /* the kernel cannot do single non-blocking writes here */
    struct own_fd reopened; /* then this is the same pipe, opened non-blocking */
};

/* Checks that a host's descriptor can be written to. Returns 0 or a failure(). */
int destination_borrow(struct destination *destination, int fd);

/* Whether it is a regular file that no server or daemon stands behind. This asks the file system,
 * and so can hang. */
bool destination_is_local_file(const struct destination *destination);

/* Gives it the copy of its descriptor that the calling thread was started with. */
void destination_adopt(struct destination *destination, struct own_fd copy);

/* Returns whether it has seen to it that no write waits for a reader, not even after a race. */
bool destination_keep_from_waiting(struct destination *destination);

/* Does both of those for a thread that has left the host's table. Returns false, and changes
 * nothing, if it cannot. */
bool destination_fetch(struct destination *destination);

/* An output_write_function. Gives -EAGAIN if the reader is behind. */
long destination_write(void *destination, const uint8_t *bytes, size_t size);

/* Waits until a write may succeed, or the time has passed. */
void destination_await(const struct destination *destination, int timeout_ms);

void destination_close(struct destination *destination);

#endif
