#include "base/own_fd.h"

#include "base/clock.h"
#include "base/recent_calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_NUMBERS_TO_TRY = 1 << 20,
};

static _Thread_local bool is_private;
static _Thread_local bool (*spare_descriptor)(void);

static bool unshare_by_close_range(int kept)
{
    if (syscall(SYS_close_range, kept + 1, UINT_MAX, CLOSE_RANGE_UNSHARING) != 0) {
        return false;
    }
    if (kept > 0) {
        syscall(SYS_close_range, 0, kept - 1, 0);
    }
    return true;
}

/* A number above every open one, or else `otherwise`. */
static long end_of_open_numbers(long otherwise)
{
    long listing = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/fd", O_DIRECTORY | O_CLOEXEC);
    if (listing < 0) {
        return otherwise;
    }
    _Alignas(struct dirent64) char entries[sizeof(struct dirent64) * 4];
    long end = 0;
    long size;
    while ((size = syscall(SYS_getdents64, listing, entries, sizeof entries)) > 0) {
        const struct dirent64 *entry;
        for (long at = 0; at < size; at += entry->d_reclen) {
            entry = (const void *)(entries + at);
            long number = strtol(entry->d_name, NULL, 10);
            end = number < end ? end : number + 1;
        }
    }
    syscall(SYS_close, listing);
    return size == 0 ? end : otherwise;
}

/* Trying every number up to the limit can take minutes, as under gVisor. */
static bool unshare_and_close_each(int kept)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || syscall(SYS_unshare, CLONE_FILES) != 0) {
        return false;
    }
    long end = end_of_open_numbers(limit.rlim_max < MOST_NUMBERS_TO_TRY ? (long)limit.rlim_max
                                                                        : MOST_NUMBERS_TO_TRY);
    for (int number = 0; number < end; number++) {
        if (number != kept) {
            syscall(SYS_close, number);
        }
    }
    return true;
}

/* So that a message which some library prints on this thread cannot land in one of our files. */
static void occupy_standard_numbers(void)
{
    long number;
    do {
        number = syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
    } while (number >= 0 && number < STDERR_FILENO);
    if (number > STDERR_FILENO) {
        syscall(SYS_close, number);
    }
}

void own_table_create(int kept)
{
    is_private = unshare_by_close_range(kept) || unshare_and_close_each(kept);
    if (is_private) {
        occupy_standard_numbers();
    }
}

bool own_table_is_private(void)
{
    return is_private;
}

int own_fstat(int number, struct stat *status)
{
    return (int)syscall(SYS_newfstatat, number, "", status, AT_EMPTY_PATH);
}

struct own_fd own_fd_identify(int number)
{
    struct stat status;
    if (number < 0 || own_fstat(number, &status) != 0) {
        return OWN_FD_NONE;
    }
    return (struct own_fd){number, status.st_dev, status.st_ino};
}

void own_fd_on_shortage(bool (*spare_one)(void))
{
    spare_descriptor = spare_one;
}

bool own_fd_make_room(void)
{
    return errno == EMFILE && spare_descriptor && spare_descriptor();
}

bool own_fd_is_within_limit(const struct own_fd *fd)
{
    struct rlimit limit;
    return fd->number >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)fd->number < limit.rlim_cur;
}

/* Opening and closing bypass the C library, since tools that watch it assume a single table. */
struct own_fd own_fd_open_at(int directory, const char *path, int flags)
{
    long number;
    do {
        number = syscall(SYS_openat, directory, path, flags | O_CLOEXEC, 0644);
    } while (number < 0 && own_fd_make_room());
    return own_fd_identify((int)number);
}

struct own_fd own_fd_open(const char *path, int flags)
{
    return own_fd_open_at(AT_FDCWD, path, flags);
}

bool own_fd_names_same_file(const struct own_fd *fd)
{
    struct own_fd now = own_fd_identify(fd->number);
    return now.number >= 0 && now.device == fd->device && now.inode == fd->inode;
}

bool own_fd_is_usable(const struct own_fd *fd)
{
    return is_private ? fd->number >= 0 : own_fd_names_same_file(fd);
}

void own_fd_close(struct own_fd *fd)
{
    if (own_fd_is_usable(fd)) {
        syscall(SYS_close, fd->number);
    }
    *fd = OWN_FD_NONE;
}

int own_poll(struct pollfd *entries, size_t count, uint64_t timeout_ns)
{
    struct timespec timeout = timespec_of_ns(timeout_ns);
    long ready = syscall(SYS_ppoll, entries, count, &timeout, NULL, 0);
    if (ready < 0 && timeout_ns) {
        syscall(SYS_nanosleep, &timeout, NULL);
    }
    return (int)ready;
}

size_t read_small_file(const char *path, char *text, size_t capacity)
{
    struct own_fd file = own_fd_open(path, O_RDONLY);
    long size = file.number < 0 ? 0 : syscall(SYS_pread64, file.number, text, capacity - 1, 0);
    own_fd_close(&file);
    size = size < 0 ? 0 : size;
    text[size] = '\0';
    return (size_t)size;
}
