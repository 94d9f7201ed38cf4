#include "writer/destination.h"

#include "base/clock.h"
#include "base/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The bytes that are locked. They lie far from any that a host would lock. */
enum lock_byte {
    BYTE_OF_WRITER = 0x70726f66,
    BYTE_OF_NEXT_WRITER = BYTE_OF_WRITER + 2, /* so that a busy writer cannot starve another */
    BYTE_OF_STUCK_MARK = BYTE_OF_WRITER + 4,
};

enum { SHARED_TABLE_LOCKS = 16 };

#define LOCK_PAUSE_NS NS_PER_MS

/* Record locks do not tell apart the writers of a process whose threads all have one table. These
 * do. Each has the pid of its holder, so that it is free in a forked child. Relaxed: they guard no
 * memory. */
static _Atomic pid_t shared_table_locks[SHARED_TABLE_LOCKS];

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
    if (destination->awaits_lock) {
        own_poll(NULL, 0, LOCK_PAUSE_NS);
    }
    is_ready(destination, timeout_ms);
}

/* Returns false only if somebody else has it. Where locks are refused, writing goes on without. */
static bool set_lock(const struct destination *destination, int command, short type,
                     enum lock_byte byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return syscall(SYS_fcntl, destination->fd.number, command, &lock) == 0 || errno != EAGAIN;
}

static _Atomic pid_t *shared_table_lock(const struct destination *destination)
{
    return &shared_table_locks[destination->fd.inode % SHARED_TABLE_LOCKS];
}

static void release_shared_table(const struct destination *destination)
{
    if (!own_table_is_private()) {
        atomic_store_explicit(shared_table_lock(destination), 0, memory_order_relaxed);
    }
}

static bool lock_socket(const struct destination *destination)
{
    if (!own_table_is_private() &&
        atomic_exchange_explicit(shared_table_lock(destination), getpid(), memory_order_relaxed) ==
            getpid()) {
        return false;
    }
    if (!set_lock(destination, F_SETLK, F_WRLCK, BYTE_OF_NEXT_WRITER) ||
        !set_lock(destination, F_SETLK, F_WRLCK, BYTE_OF_WRITER)) {
        release_shared_table(destination);
        return false;
    }
    set_lock(destination, F_SETLK, F_UNLCK, BYTE_OF_NEXT_WRITER);
    return true;
}

static void unlock_socket(struct destination *destination)
{
    if (destination->has_lock && own_fd_is_usable(&destination->fd)) {
        set_lock(destination, F_SETLK, F_UNLCK, BYTE_OF_WRITER);
    }
    if (destination->has_lock) {
        release_shared_table(destination);
    }
    destination->has_lock = false;
}

/* The lock is kept from the first byte of a chunk to its last. */
static long write_to_socket(struct destination *destination, const uint8_t *bytes, size_t size)
{
    bool is_begun = destination->has_lock;
    if (!destination->is_exclusive && !is_begun) {
        destination->has_lock = lock_socket(destination);
        destination->awaits_lock = !destination->has_lock;
    }
    if (destination->awaits_lock) {
        errno = EAGAIN;
        return -1;
    }
    long written = syscall(SYS_sendto, destination->fd.number, bytes, size,
                           MSG_DONTWAIT | MSG_NOSIGNAL, NULL, 0);
    int error = errno;
    if (written == (long)size || (written < 0 && (!is_begun || error != EAGAIN))) {
        unlock_socket(destination);
    }
    errno = error;
    return written;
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
        char path[64];
        snprintf(path, sizeof path, "/proc/thread-self/fd/%d", destination->fd.number);
        destination->reopened = own_fd_open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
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

static bool takes_marks(const struct destination *destination)
{
    return destination->shares_timeout && destination->kind != DESTINATION_FILE &&
           own_fd_is_usable(&destination->fd);
}

/* This lock belongs to the open file, which the processes inherit, so it outlives its taker. */
void destination_mark_stuck(const struct destination *destination, bool is_stuck)
{
    if (takes_marks(destination)) {
        set_lock(destination, F_OFD_SETLK, is_stuck ? F_WRLCK : F_UNLCK, BYTE_OF_STUCK_MARK);
    }
}

bool destination_is_marked_stuck(const struct destination *destination)
{
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = BYTE_OF_STUCK_MARK, .l_len = 1};
    return takes_marks(destination) &&
           syscall(SYS_fcntl, destination->fd.number, F_GETLK, &lock) == 0 &&
           lock.l_type != F_UNLCK;
}

void destination_close(struct destination *destination)
{
    unlock_socket(destination);
    if (destination->awaits_lock && own_fd_is_usable(&destination->fd)) {
        set_lock(destination, F_SETLK, F_UNLCK, BYTE_OF_NEXT_WRITER);
    }
    own_fd_close(&destination->reopened);
    if (!destination->is_borrowed) {
        own_fd_close(&destination->fd);
    }
}
