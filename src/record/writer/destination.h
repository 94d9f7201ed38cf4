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
    enum turn turn;         /* at a socket */
    bool lacks_nowait;      /* the kernel cannot do single non-blocking writes here */
    struct own_fd reopened; /* then this is the same pipe, opened non-blocking */
};

/* Checks that a host's descriptor can be written to. Returns 0 or a failure(). */
int destination_borrow(struct destination *destination, int fd);

/* An output_write_function. Gives -EAGAIN if the reader is behind. */
long destination_write(void *destination, const uint8_t *bytes, size_t size);

/* Waits until a write may succeed, or the time has passed. */
void destination_await(const struct destination *destination, int timeout_ms);

void destination_close(struct destination *destination);

#endif
