#include "writer/segment_store.h"

#include "base/clock.h"
#include "base/failure.h"
#include "writer/segment_tally.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 100,
    SPARE_PARTS =
        64, /* of a large directory, one part more is deleted, for the tally to hand out */
};

#define LOCK_PAUSE_NS (NS_PER_MS / 2)

int store_prepare(struct segment_store *store, const char *path, const struct store_bounds *bounds)
{
    store->bounds = *bounds;
    store->directory = OWN_FD_NONE;
    store->unix_offset_ns = clock_read(CLOCK_REALTIME) - clock_now();
    /* The host may change its own directory later. */
    if (path[0] != '/' && !getcwd(store->path, sizeof store->path)) {
        return failure(errno, "the path is relative, and there is no current directory");
    }
    size_t length = strlen(store->path);
    size_t room = sizeof store->path - length;
    if ((size_t)snprintf(store->path + length, room, "%s%s", length ? "/" : "", path) >= room) {
        return failure(ENAMETOOLONG, "the directory's path is too long");
    }
    int error = segment_directory_prepare(store->path);
    if (error) {
        return failure(error, "segments cannot be kept in %.120s (%s); give a writable directory",
                       path, errno_text(error));
    }
    return 0;
}

int store_open(struct segment_store *store)
{
    struct own_fd *directory = &store->directory;
    struct stat status;
    bool is_usable = own_fd_is_usable(directory);
    if (stat(store->path, &status) != 0) {
        /* After a chroot or a change of user, the one that is open is all there is. */
        if (errno != ENOENT || (mkdir(store->path, 0777) != 0 && errno != EEXIST)) {
            return is_usable ? 0 : -errno;
        }
    } else if (is_usable && status.st_dev == directory->device &&
               status.st_ino == directory->inode) {
        return 0;
    }
    own_fd_close(directory);
    *directory = own_fd_open(store->path, O_RDONLY | O_DIRECTORY);
    return directory->number >= 0 ? 0 : -errno;
}

/* It never waits for long, as the holder may be a stopped process. */
int store_lock(struct segment_store *store)
{
    int result = store_open(store);
    for (int i = 0; result == 0 && i < LOCK_TRIES; i++) {
        if (syscall(SYS_flock, store->directory.number, LOCK_EX | LOCK_NB) == 0) {
            return 0;
        }
        result = errno == EWOULDBLOCK ? 0 : -errno;
        struct timespec pause = timespec_of_ns(LOCK_PAUSE_NS);
        nanosleep(&pause, NULL);
    }
    return result ? result : -EAGAIN;
}

void store_unlock(struct segment_store *store)
{
    if (own_fd_is_usable(&store->directory)) {
        syscall(SYS_flock, store->directory.number, LOCK_UN);
    }
}

struct own_fd store_open_file(const struct segment_store *store, const char *name, int flags)
{
    if (!own_fd_is_usable(&store->directory)) {
        errno = EBADF;
        return OWN_FD_NONE;
    }
    flags |= O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    return own_fd_identify((int)syscall(SYS_openat, store->directory.number, name, flags, 0666));
}

int store_delete(const struct segment_store *store, const char *name)
{
    if (!own_fd_is_usable(&store->directory)) {
        return -EBADF;
    }
    return syscall(SYS_unlinkat, store->directory.number, name, 0) == 0 ? 0 : -errno;
}

int store_finish(struct segment_store *store, int fd, const struct segment_name *name,
                 uint64_t size, uint64_t end_unix_ns)
{
    char open_name[SEGMENT_NAME_SIZE];
    segment_name_format(name, open_name);
    if (size == 0) {
        return store_delete(store, open_name);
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
    int directory = store->directory.number;
    return syscall(SYS_renameat2, directory, open_name, directory, final_name, 0) == 0 ? 0 : -errno;
}

/* Returns whether it deleted all that the survey lists, so that another may find more. */
static bool delete_oldest(struct segment_store *store, struct survey *survey, uint64_t more_bytes,
                          uint64_t more_files)
{
    if (survey->all.files >= TALLY_LEAST_FILES) {
        more_bytes += store->bounds.max_bytes / SPARE_PARTS;
        more_files += store->bounds.max_files / SPARE_PARTS;
    }
    size_t deleted = 0;
    for (size_t i = 0; !usage_fits(&survey->all, &store->bounds, more_bytes, more_files); i++) {
        if (i == survey->oldest_count) {
            return deleted > 0;
        }
        deleted += survey_delete(store, survey, &survey->oldest[i]);
    }
    return false;
}

int store_make_room(struct segment_store *store, struct store_claim *claim)
{
    if (claim->bytes && tally_grant(store, claim)) {
        return 0;
    }
    uint64_t more_files = claim->new_name != NULL;
    struct survey survey;
    do {
        int result = survey_take(store, &survey, claim->new_name);
        if (result != 0) {
            return result;
        }
        /* Nothing is deleted for a claim that would fail all the same. */
        if (!usage_fits(&survey.open, &store->bounds, claim->least_bytes, more_files)) {
            return -EDQUOT;
        }
        if (!usage_fits(&survey.open, &store->bounds, claim->bytes, more_files)) {
            claim->bytes = claim->least_bytes;
        }
    } while (delete_oldest(store, &survey, claim->bytes, more_files));
    if (!usage_fits(&survey.all, &store->bounds, claim->bytes, more_files)) {
        return -EDQUOT;
    }
    tally_restart(store, survey.all, claim);
    return 0;
}
