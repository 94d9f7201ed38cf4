#include "writer/destination.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/recent_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define TURN_PAUSE_NS NS_PER_MS

static enum destination_kind kind_of(int fd, mode_t mode)
{
    if (S_ISSOCK(mode)) {
        return DESTINATION_SOCKET;
    }
    return S_ISFIFO(mode) || (S_ISCHR(mode) && isatty(fd)) ? DESTINATION_PIPE : DESTINATION_FILE;
}

int destination_borrow(struct destination *destination, int fd)
{
    struct stat status;
    int flags = fd < 0 ? -1 : fcntl(fd, F_GETFL);
    if (flags < 0 || fstat(fd, &status) != 0) {
        return failure(EBADF,
                       "descriptor %d is not open; check the call that should have opened it", fd);
    }
    if (S_ISDIR(status.st_mode)) {
        return failure(EISDIR, "descriptor %d is a directory; give a file, pipe or socket", fd);
    }
    if ((flags & O_ACCMODE) == O_RDONLY) {
        return failure(EBADF, "descriptor %d is not open for writing; open it with O_WRONLY", fd);
    }
    if (flags & O_DIRECT && S_ISREG(status.st_mode)) {
        return failure(EINVAL, "descriptor %d takes only whole blocks; open it without O_DIRECT",
                       fd);
    }
    *destination = (struct destination){
        .kind = kind_of(fd, status.st_mode),
        .fd = {fd, status.st_dev, status.st_ino},
        .is_borrowed = true,
        .reopened = OWN_FD_NONE,
    };
    return 0;
}

/* System calls are made directly, since tools that watch the C library assume a single table. */
static bool is_ready(const struct destination *destination, int timeout_ms)
{
    struct pollfd wanted = {.fd = destination->fd.number, .events = POLLOUT};
    return own_poll(&wanted, 1, (uint64_t)timeout_ms * NS_PER_MS) != 0;
}

void destination_await(const struct destination *destination, int timeout_ms)
{
    if (destination->turn == TURN_AWAITED) {
        own_poll(NULL, 0, TURN_PAUSE_NS);
    }
    is_ready(destination, timeout_ms);
}

/* The turn is kept from the first byte of a chunk to its last. */
static long write_to_socket(struct destination *destination, const uint8_t *bytes, size_t size)
{
    bool is_begun = destination->turn == TURN_HELD;
    if (!destination->is_exclusive && !is_begun) {
        destination->turn = turn_try(&destination->fd);
    }
    if (destination->turn == TURN_AWAITED) {
        errno = EAGAIN;
        return -1;
    }
    long written = syscall(SYS_sendto, destination->fd.number, bytes, size,
                           MSG_DONTWAIT | MSG_NOSIGNAL, NULL, 0);
    int error = errno;
    if (written == (long)size || (written < 0 && (!is_begun || error != EAGAIN))) {
        destination->turn = turn_end(&destination->fd, destination->turn);
    }
    errno = error;
    return written;
}

static struct own_fd reopen_pipe(const struct own_fd *fd)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd->number);
    return own_fd_open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
}

static long write_to_pipe(struct destination *destination, const uint8_t *bytes, size_t size)
{
    if (!destination->lacks_nowait) {
        struct iovec piece = {(void *)(uintptr_t)bytes, size};
        long written =
            syscall(SYS_pwritev2, destination->fd.number, &piece, 1, -1L, -1L, RWF_NOWAIT);
        if (written >= 0 || errno == EAGAIN || errno == EPIPE) {
            return written;
        }
        destination->reopened = reopen_pipe(&destination->fd);
        destination->lacks_nowait = true;
    }
    /* The last resort blocks only if another writer took the room since the poll. */
    bool is_reopened = own_fd_is_usable(&destination->reopened);
    int fd = is_reopened ? destination->reopened.number : destination->fd.number;
    return syscall(SYS_write, fd, bytes, size);
}

static void discard_pending_signal(int number)
{
    uint64_t set = UINT64_C(1) << (number - 1);
    struct timespec no_wait = {0};
    syscall(SYS_rt_sigtimedwait, &set, NULL, &no_wait, sizeof set);
}

long destination_write(void *context, const uint8_t *bytes, size_t size)
{
    struct destination *destination = context;
    const struct own_fd *fd = &destination->fd;
    if (destination->is_borrowed ? !own_fd_names_same_file(fd) : !own_fd_is_usable(fd)) {
        return -EBADF;
    }
    /* Polling first mostly keeps a socket from taking half a chunk. */
    if (destination->kind != DESTINATION_FILE && !is_ready(destination, 0)) {
        return -EAGAIN;
    }
    long written;
    if (destination->kind == DESTINATION_SOCKET) {
        written = write_to_socket(destination, bytes, size);
    } else if (destination->kind == DESTINATION_PIPE) {
        written = write_to_pipe(destination, bytes, size);
    } else {
        written = syscall(SYS_write, fd->number, bytes, size);
    }
    if (written >= 0) {
        return written;
    }
    int error = errno == EINTR ? EAGAIN : errno;
    if (error == EFBIG && destination->is_borrowed) {
        discard_pending_signal(SIGXFSZ);
    }
    return -error;
}

bool destination_is_local_file(const struct destination *destination)
{
    struct stat status;
    struct statfs system;
    if (fstat(destination->fd.number, &status) != 0 || !S_ISREG(status.st_mode) ||
        fstatfs(destination->fd.number, &system) != 0) {
        return false;
    }
    uint32_t type = (uint32_t)system.f_type;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
           type == TMPFS_MAGIC || type == OVERLAYFS_SUPER_MAGIC;
}

static bool is_same_file(const struct own_fd *one, const struct own_fd *other)
{
    return one->device == other->device && one->inode == other->inode;
}

void destination_adopt(struct destination *destination, struct own_fd copy)
{
    if (!is_same_file(&copy, &destination->fd)) {
        own_fd_close(&copy); /* the host has closed or reused the number already */
    }
    destination->fd = copy;
    destination->is_borrowed = false;
}

bool destination_keep_from_waiting(struct destination *destination)
{
    if (destination->kind != DESTINATION_PIPE) {
        return true;
    }
    destination->reopened = reopen_pipe(&destination->fd);
    destination->lacks_nowait = destination->reopened.number >= 0;
    return destination->lacks_nowait;
}

static struct own_fd copy_from_host(int number)
{
    if (prctl(PR_GET_SECCOMP) != 0) {
        return OWN_FD_NONE; /* the usual filters for services kill a process that tries */
    }
    long process = syscall(SYS_pidfd_open, getpid(), 0);
    if (process < 0) {
        return OWN_FD_NONE;
    }
    long copy = syscall(SYS_pidfd_getfd, process, number, 0);
    syscall(SYS_close, process);
    return own_fd_identify((int)copy);
}

bool destination_fetch(struct destination *destination)
{
    struct destination fetched = *destination;
    destination_adopt(&fetched, copy_from_host(destination->fd.number));
    if (fetched.fd.number < 0 || !destination_keep_from_waiting(&fetched)) {
        destination_close(&fetched);
        return false;
    }
    *destination = fetched;
    return true;
}

void destination_close(struct destination *destination)
{
    destination->turn = turn_end(&destination->fd, destination->turn);
    own_fd_close(&destination->reopened);
    if (!destination->is_borrowed) {
        own_fd_close(&destination->fd);
    }
}
