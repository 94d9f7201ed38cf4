#include "writer/segment_store.h"

#include "base/clock.h"
#include "base/failure.h"
#include "writer/user_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LOCK_TRIES = 100 };

#define LOCK_PAUSE_NS (NS_PER_MS / 2)
#define STUCK_ATTRIBUTE "user.prof.stuck"

int store_init(struct segment_store *store, const char *path, const struct store_bounds *bounds)
{
    store->bounds = *bounds;
    store->directory = store->user_directory = OWN_FD_NONE;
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
    return 0;
}

int store_prepare(struct segment_store *store)
{
    int error = segment_directory_prepare(store->path);
    if (error == EACCES) {
        struct own_fd directory = own_fd_open(store->path, O_PATH);
        struct own_fd home = user_directory_open(directory.number, geteuid());
        error = home.number >= 0 ? 0 : error;
        own_fd_close(&home);
        own_fd_close(&directory);
    }
    if (error) {
        return failure(error, "segments cannot be kept in %.120s (%s); give a writable directory",
                       store->path, errno_text(error));
    }
    return 0;
}

void store_set_home(struct segment_store *store, struct own_fd user_directory, uid_t user)
{
    own_fd_close(&store->user_directory);
    store->user_directory = user_directory;
    store->user = user_directory.number >= 0 ? user : 0;
}

/* It is opened anew, as processes that share one open file would also share its lock. */
void store_adopt(struct segment_store *store, struct own_fd inherited)
{
    store_set_home(store, own_fd_open_at(inherited.number, ".", O_DIRECTORY), geteuid());
    own_fd_close(&inherited);
}

void store_close(struct segment_store *store)
{
    own_fd_close(&store->directory);
    own_fd_close(&store->user_directory);
}

static bool still_exists(const struct own_fd *directory)
{
    struct stat status;
    return own_fd_is_usable(directory) && own_fstat(directory->number, &status) == 0 &&
           status.st_nlink > 0;
}

/* A directory that was moved away is made again. But if its parents are missing too while the open
 * one still exists, that is the work of a chroot. Returns 0 or an errno. */
static int make_again(struct segment_store *store)
{
    if (!still_exists(&store->directory)) {
        return segment_directory_prepare(store->path);
    }
    return mkdir(store->path, SEGMENT_DIRECTORY_MODE) == 0 || errno == EEXIST ? 0 : errno;
}

/* Opens what the path names now, and the user's subdirectory in that. Returns 0 or an errno. */
static int reopen(struct segment_store *store)
{
    own_fd_close(&store->directory);
    store->directory = own_fd_open(store->path, O_DIRECTORY);
    if (store->directory.number < 0) {
        return errno;
    }
    uid_t user = store->user ? store->user : geteuid();
    struct own_fd home = user ? user_directory_open(store->directory.number, user) : OWN_FD_NONE;
    if (home.number >= 0) {
        store_set_home(store, home, user);
    } else if (store->user) {
        own_fd_close(&store->directory); /* it is not the one that holds the home */
    }
    return 0;
}

int store_open(struct segment_store *store)
{
    if (store->user && !still_exists(&store->user_directory)) {
        store_set_home(store, OWN_FD_NONE, 0);
        own_fd_close(&store->directory);
    }
    struct stat status;
    int error = stat(store->path, &status) == 0 ? 0 : errno;
    if (!error && own_fd_is_usable(&store->directory) &&
        own_fd_is_file(&store->directory, &status)) {
        return 0;
    }
    if (error == ENOENT && !store->user) {
        error = make_again(store);
    }
    if (!error) {
        error = reopen(store);
    } else if (store->user) {
        own_fd_close(&store->directory); /* the user has no right to it */
    }
    /* After a chroot or a change of user, the one that is open is all there is. */
    return own_fd_is_usable(store_home(store)) ? 0 : -error;
}

void store_mark_stuck(const struct segment_store *store)
{
    syscall(SYS_fsetxattr, store_top(store)->number, STUCK_ATTRIBUTE, "", 0, 0);
}

bool store_is_marked_stuck(const struct segment_store *store)
{
    return syscall(SYS_fgetxattr, store_top(store)->number, STUCK_ATTRIBUTE, NULL, 0) >= 0;
}

/* It never waits for long, as the holder may be a stopped process. */
int store_lock(struct segment_store *store)
{
    int result = store_open(store);
    for (int i = 0; result == 0 && i < LOCK_TRIES; i++) {
        if (syscall(SYS_flock, store_top(store)->number, LOCK_EX | LOCK_NB) == 0) {
            if (store_is_marked_stuck(store)) {
                syscall(SYS_fremovexattr, store_top(store)->number, STUCK_ATTRIBUTE);
            }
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
    if (own_fd_is_usable(store_top(store))) {
        syscall(SYS_flock, store_top(store)->number, LOCK_UN);
    }
}
