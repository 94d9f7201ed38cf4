#include "preload/kept_directory.h"

#include "preload/environment.h"
#include "writer/user_directory.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The host may have the number. Ours is told by a flag that means nothing on a directory. */
static struct own_fd find_kept(void)
{
    int flags = fcntl(KEPT_NUMBER, F_GETFL);
    bool is_ours = flags >= 0 && flags & O_DIRECTORY && flags & O_APPEND;
    return is_ours ? own_fd_identify(KEPT_NUMBER) : OWN_FD_NONE;
}

struct own_fd kept_directory_open(const char *path, uid_t user)
{
    struct own_fd directory = own_fd_open(path, O_PATH);
    struct own_fd home = user_directory_open(directory.number, user);
    own_fd_close(&directory);
    user_directory_confine(&home);
    return home;
}

/* Whether it would let the user into directories above `path` that are closed to it. */
static bool leads_out(const char *path, const struct own_fd *home)
{
    return !user_directory_is_confined(home) &&
           faccessat(home->number, "../..", X_OK, AT_EACCESS) == 0 &&
           faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) != 0;
}

void kept_directory_keep(const char *path, struct own_fd opened)
{
    struct own_fd earlier = find_kept();
    own_fd_close(&earlier);
    if (faccessat(AT_FDCWD, path, R_OK | X_OK, AT_EACCESS) != 0 && !leads_out(path, &opened)) {
        int kept = fcntl(opened.number, F_DUPFD, KEPT_NUMBER);
        if (kept >= 0 && (kept != KEPT_NUMBER || fcntl(kept, F_SETFL, O_APPEND) != 0)) {
            syscall(SYS_close, kept);
        }
    }
    own_fd_close(&opened);
}

void kept_directory_before_chroot(void)
{
    struct own_fd kept = find_kept();
    if (!user_directory_is_confined(&kept)) {
        own_fd_close(&kept);
    }
}

int kept_directory_number(void)
{
    struct stat status;
    int number = find_kept().number;
    return number >= 0 && fstat(number, &status) == 0 && status.st_uid == geteuid() ? number : -1;
}
