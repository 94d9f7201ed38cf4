#include "writer/segment_files.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct own_fd segment_open(const struct own_fd *directory, const char *name, int flags)
{
    if (!own_fd_is_usable(directory)) {
        errno = EBADF;
        return OWN_FD_NONE;
    }
    return own_fd_open_at(directory->number, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

int segment_delete(const struct own_fd *directory, const char *name)
{
    if (!own_fd_is_usable(directory)) {
        return -EBADF;
    }
    return syscall(SYS_unlinkat, directory->number, name, 0) == 0 ? 0 : -errno;
}

int segment_finish(const struct own_fd *directory, int fd, const struct segment_name *name,
                   uint64_t size, uint64_t end_unix_ns)
{
    char open_name[SEGMENT_NAME_SIZE];
    segment_name_format(name, open_name);
    if (size == 0) {
        return segment_delete(directory, open_name);
    }
    struct stat status;
    if (own_fstat(fd, &status) != 0 ||
        ((uint64_t)status.st_size > size && syscall(SYS_ftruncate, fd, size) != 0)) {
        return -errno;
    }
    struct segment_name finished = *name;
    segment_stamp(finished.end, end_unix_ns + NS_PER_MS - 1);
    if (strcmp(finished.end, finished.start) < 0) {
        memcpy(finished.end, finished.start, sizeof finished.end);
    }
    char final_name[SEGMENT_NAME_SIZE];
    segment_name_format(&finished, final_name);
    int at = directory->number;
    return syscall(SYS_renameat2, at, open_name, at, final_name, 0) == 0 ? 0 : -errno;
}
