#include "writer/user_directory.h"

#include "base/recent_calls.h"
#include "format/segment_file.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    OPEN_TREE_AS_CLONE = 1,
};

bool directory_is_writable_by(int directory, uid_t user)
{
    struct stat status;
    if (own_fstat(directory, &status) != 0) {
        return false;
    }
    if (status.st_uid == user) {
        return status.st_mode & S_IWUSR;
    }
    bool is_member = status.st_gid != 0 && status.st_gid == getegid();
    return status.st_mode & (is_member ? S_IWGRP : S_IWOTH);
}

struct own_fd user_directory_open(int directory, uid_t user)
{
    struct own_fd fd =
        own_fd_open_at(directory, user_directory_name(user).text, O_DIRECTORY | O_NOFOLLOW);
    struct stat status;
    if (own_fstat(fd.number, &status) != 0 || status.st_uid != user) {
        own_fd_close(&fd);
    }
    return fd;
}

void user_directory_make(int directory, uid_t user)
{
    struct user_directory_name name = user_directory_name(user);
    if (mkdirat(directory, name.text, SEGMENT_DIRECTORY_MODE) != 0) {
        return;
    }
    struct own_fd fd = own_fd_open_at(directory, name.text, O_DIRECTORY | O_NOFOLLOW);
    if (syscall(SYS_fchmod, fd.number, SEGMENT_DIRECTORY_MODE) != 0 ||
        syscall(SYS_fchown, fd.number, user, (gid_t)-1) != 0) {
        unlinkat(directory, name.text, AT_REMOVEDIR);
    }
    own_fd_close(&fd);
}

void user_directory_confine(struct own_fd *fd)
{
    /* The usual filters for services kill a process that touches mounts. */
    if (fd->number < 0 || prctl(PR_GET_SECCOMP) != 0) {
        return;
    }
    struct own_fd mount = own_fd_identify((int)syscall(
        SYS_open_tree, fd->number, "", AT_EMPTY_PATH | OPEN_TREE_AS_CLONE | O_CLOEXEC));
    struct own_fd confined = own_fd_open_at(mount.number, ".", O_DIRECTORY);
    own_fd_close(&mount);
    if (confined.number >= 0) {
        own_fd_close(fd);
        *fd = confined;
    }
}

bool user_directory_is_confined(const struct own_fd *fd)
{
    struct stat parent;
    return fstatat(fd->number, "..", &parent, 0) == 0 && own_fd_is_file(fd, &parent);
}
