#include "cli/record_leftovers.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void forget_child_signal(const sigset_t *pending_before)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    if (!sigismember(pending_before, SIGCHLD)) {
        sigtimedwait(&child, NULL, &(struct timespec){0});
    }
}

void close_inherited_descriptors(int kept)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    DIR *listing = null < 0 ? NULL : opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int fd = entry->d_name[0] == '.' ? kept : (int)strtol(entry->d_name, NULL, 10);
        if (fd != kept && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0) {
            dup2(null, fd);
        }
    }
    if (listing) {
        closedir(listing);
    }
    if (null >= 0) {
        close(null);
    }
}
