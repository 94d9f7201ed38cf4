/* Calls on descriptors bypass the C library, since tools that watch it assume a single table. */
#include "writer/listening_socket.h"

#include "base/clock.h"
#include "base/failure.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    BACKLOG = 128,
    LISTING_SIZE = 4096,
    LOCK_TRIES = 50,
};

static struct own_fd new_socket(int type)
{
    int flags = SOCK_CLOEXEC | SOCK_NONBLOCK;
    return own_fd_identify((int)syscall(SYS_socket, AF_UNIX, type | flags, 0));
}

/* Asking with a datagram socket disturbs no listener, and also finds one that is only bound yet. */
static bool is_stale(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode)) {
        return false;
    }
    struct own_fd probe = new_socket(SOCK_DGRAM);
    bool is_refused =
        syscall(SYS_connect, probe.number, address, sizeof *address) != 0 && errno == ECONNREFUSED;
    own_fd_close(&probe);
    return is_refused;
}

/* Two processes may find the same stale socket, and the slower must not remove the other's new one.
 * The lock is only tried for a moment, as anybody may hold it. */
static struct own_fd lock_directory_of(const char *absolute_path, int tries)
{
    char name[PATH_MAX];
    int length = (int)(strrchr(absolute_path, '/') - absolute_path) + 1;
    snprintf(name, sizeof name, "%.*s", length, absolute_path);
    struct own_fd directory = own_fd_open(name, O_RDONLY | O_DIRECTORY);
    while (syscall(SYS_flock, directory.number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (--tries == 0) {
            own_fd_close(&directory);
            break;
        }
        struct timespec pause = timespec_of_ns(NS_PER_MS);
        nanosleep(&pause, NULL);
    }
    return directory;
}

/* Killed processes leave their sockets in the default directory, and their pids may never return.
 */
static void sweep_directory_of(const char *path)
{
    struct own_fd directory = lock_directory_of(path, 1);
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    long size;
    while ((size = syscall(SYS_getdents64, directory.number, listing, sizeof listing)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(listing + at);
            struct sockaddr_un address = {.sun_family = AF_UNIX};
            int length = snprintf(address.sun_path, SOCKET_PATH_SIZE, SOCKET_DIRECTORY_FORMAT "/%s",
                                  geteuid(), listing + at + offsetof(struct dirent64, d_name));
            if (length < SOCKET_PATH_SIZE && is_stale(&address)) {
                unlink(address.sun_path);
            }
            at += entry->d_reclen;
        }
    }
    own_fd_close(&directory);
}

static int prepare_default_place(char path[SOCKET_PATH_SIZE])
{
    snprintf(path, SOCKET_PATH_SIZE, SOCKET_DIRECTORY_FORMAT, geteuid());
    struct stat status;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || lstat(path, &status) != 0) {
        return failure(errno, "%s cannot be made (%s); give the socket a path", path,
                       errno_text(errno));
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        status.st_mode & (S_IRWXG | S_IRWXO)) {
        return failure(EACCES,
                       "%s is not a directory that is private to this user; remove it, or give the "
                       "socket a path",
                       path);
    }
    snprintf(path, SOCKET_PATH_SIZE, SOCKET_PATH_FORMAT, geteuid(), getpid());
    sweep_directory_of(path);
    return 0;
}

static int choose_address(struct sockaddr_un *address, const char *path)
{
    if (!path) {
        return prepare_default_place(address->sun_path);
    }
    if (!path[0]) {
        return failure(EINVAL, "the socket's path is empty; give NULL for the default place");
    }
    if (snprintf(address->sun_path, SOCKET_PATH_SIZE, "%s", path) >= SOCKET_PATH_SIZE) {
        return failure(ENAMETOOLONG, "a socket's path has at most %d bytes; use a shorter one",
                       SOCKET_PATH_SIZE - 1);
    }
    return 0;
}

static int make_absolute(char absolute[PATH_MAX], const char *path)
{
    size_t length = 0;
    if (path[0] != '/') {
        if (syscall(SYS_getcwd, absolute, PATH_MAX - SOCKET_PATH_SIZE) < 0 || absolute[0] != '/') {
            return failure(ENOENT, "the socket's path is relative, and the current directory has "
                                   "no name; give an absolute path");
        }
        length = strlen(absolute);
        absolute[length++] = '/';
    }
    memcpy(absolute + length, path, strlen(path) + 1);
    return 0;
}

/* Returns 0 or an errno. */
static int try_bind(const struct listening_socket *socket, const struct sockaddr_un *address)
{
    return syscall(SYS_bind, socket->fd.number, address, sizeof *address) == 0 ? 0 : errno;
}

static int bind_replacing_stale(struct listening_socket *socket, const struct sockaddr_un *address)
{
    const char *path = address->sun_path;
    int error = try_bind(socket, address);
    if (error == EADDRINUSE) {
        struct own_fd directory = lock_directory_of(socket->path, LOCK_TRIES);
        if (is_stale(address)) {
            unlink(path);
        }
        error = try_bind(socket, address);
        own_fd_close(&directory);
    }
    struct stat status;
    bool is_socket = lstat(path, &status) == 0 && S_ISSOCK(status.st_mode);
    if (error == EADDRINUSE && is_socket) {
        return failure(EADDRINUSE, "%s is in use by a running process; choose another path", path);
    }
    if (error == EADDRINUSE) {
        return failure(EEXIST, "%s exists and is no socket; choose another path", path);
    }
    if (error || !is_socket) {
        error = error ? error : ENOENT;
        return failure(error, "the socket %s cannot be made: %s", path, errno_text(error));
    }
    socket->device = status.st_dev;
    socket->inode = status.st_ino;
    return 0;
}

int listening_socket_open(struct listening_socket *socket, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socket->fd = OWN_FD_NONE;
    int result = choose_address(&address, path);
    result = result ? result : make_absolute(socket->path, address.sun_path);
    if (result != 0) {
        return result;
    }
    socket->fd = new_socket(SOCK_STREAM);
    if (socket->fd.number < 0) {
        return failure(errno, "a Unix socket cannot be made: %s", errno_text(errno));
    }
    /* The file takes this mode at bind, so it is never open to others, whatever the umask. */
    syscall(SYS_fchmod, socket->fd.number, S_IRUSR | S_IWUSR);
    result = bind_replacing_stale(socket, &address);
    if (result == 0 && syscall(SYS_listen, socket->fd.number, BACKLOG) != 0) {
        result = failure(errno, "the socket cannot listen: %s", errno_text(errno));
        listening_socket_unlink(socket);
    }
    if (result != 0) {
        own_fd_close(&socket->fd);
    }
    return result;
}

static bool is_trusted(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

struct own_fd listening_socket_accept(const struct listening_socket *socket)
{
    if (!own_fd_is_usable(&socket->fd)) {
        errno = EBADF;
        return OWN_FD_NONE;
    }
    long number = syscall(SYS_accept4, socket->fd.number, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct own_fd peer = own_fd_identify((int)number);
    if (peer.number >= 0 && !is_trusted(peer.number)) {
        own_fd_close(&peer);
        errno = EACCES;
    }
    return peer;
}

void listening_socket_unlink(const struct listening_socket *socket)
{
    struct stat status;
    if (lstat(socket->path, &status) == 0 && status.st_dev == socket->device &&
        status.st_ino == socket->inode) {
        unlink(socket->path);
    }
}
