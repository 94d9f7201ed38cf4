/* A Unix socket that only its owner and root can use. It replaces a socket file that a dead process
 * left behind, and nothing else. */
#ifndef PROF_WRITER_LISTENING_SOCKET_H
#define PROF_WRITER_LISTENING_SOCKET_H

#include "base/own_fd.h"
#include "format/socket_place.h"

#include <limits.h>

struct listening_socket {
    struct own_fd fd;    /* in the table of the thread that opened it */
    char path[PATH_MAX]; /* absolute, as the host may change its directory */
    dev_t device;        /* of the file at that path */
    ino_t inode;
};

/* A NULL path is the default place. Returns 0 or a failure(). */
int listening_socket_open(struct listening_socket *socket, const char *path);

/* The next connection. If there is none, errno says why: EACCES if the peer was turned away. */
struct own_fd listening_socket_accept(const struct listening_socket *socket);

/* Removes the socket's file if it is still this one's. Any thread may call it. */
void listening_socket_unlink(const struct listening_socket *socket);

#endif
