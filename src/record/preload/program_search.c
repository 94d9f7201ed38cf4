#include "preload/program_search.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool program_can_run(int directory, const char *path, struct stat *status)
{
    if (syscall(SYS_newfstatat, directory, path, status, 0) != 0) {
        return false;
    }
    if (!S_ISREG(status->st_mode)) {
        errno = S_ISDIR(status->st_mode) ? EISDIR : EACCES;
        return false;
    }
    /* Not faccessat2, which a host's seccomp filter may not know. So this asks for the real user,
     * and where that is not the effective one, only the mode is known. */
    return geteuid() == getuid() ? syscall(SYS_faccessat, directory, path, X_OK) == 0
                                 : (status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
}

/* An empty entry stands for the current directory. */
static const char *places_for(const char *name)
{
    const char *places = strchr(name, '/') ? "" : getenv("PATH");
    return places ? places : "/bin:/usr/bin";
}

size_t program_search_size(const char *name)
{
    size_t longest = 0;
    for (const char *place = places_for(name); *place; place += *place == ':') {
        size_t length = strcspn(place, ":");
        longest = length > longest ? length : longest;
        place += length;
    }
    size_t size = longest + strlen(name) + sizeof "/";
    return size < PATH_MAX ? size : PATH_MAX;
}

bool program_search(int directory, const char *name, char *path, size_t size)
{
    for (const char *place = places_for(name);; place++) {
        size_t length = strcspn(place, ":");
        struct stat status;
        errno = ENAMETOOLONG;
        if (length + strlen(name) + sizeof "/" <= size) {
            stpcpy(stpcpy(mempcpy(path, place, length), length ? "/" : ""), name);
            if (program_can_run(directory, path, &status)) {
                return true;
            }
        }
        place += length;
        if (!*place) {
            errno = strchr(name, '/') ? errno : ENOENT;
            return false;
        }
    }
}
