#include "cli/record_socket.h"

#include "command/message.h"
#include "format/socket_place.h"
#include "preload/environment.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A datagram socket finds out without becoming a viewer. */
static bool is_in_use(const struct sockaddr_un *address)
{
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_stale = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
                    errno == ECONNREFUSED;
    close(probe);
    return !is_stale;
}

static int check_place(const struct sockaddr_un *address)
{
    const char *path = address->sun_path;
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (exists && !S_ISSOCK(status.st_mode)) {
        return fail_with("%s exists and is no socket; choose another path", path);
    }
    if (exists && is_in_use(address)) {
        return fail_with("%s is in use by a running process; choose another path", path);
    }
    struct sockaddr_un copy = *address;
    if (access(dirname(copy.sun_path), W_OK | X_OK) != 0) {
        return fail_with("cannot make the socket %s: %s", path, strerror(errno));
    }
    return STATUS_DONE;
}

static int publish(const char *value)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    bool is_set = setenv(ENV_LISTEN, value, 1) == 0 && setenv(ENV_LISTEN_PID, pid, 1) == 0;
    return is_set ? STATUS_DONE : fail_no_memory();
}

int prepare_socket(const char *path)
{
    if (!path) {
        unsetenv(ENV_LISTEN); /* it may be left from a `prof record` around this one */
        return STATUS_DONE;
    }
    if (strcmp(path, SOCKET_DEFAULT_WORD) == 0) {
        return publish(path);
    }
    char directory[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(directory, sizeof directory)) {
        return fail_with("cannot find the current directory: %s", strerror(errno));
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (snprintf(address.sun_path, SOCKET_PATH_SIZE, "%s%s%s", directory, directory[0] ? "/" : "",
                 path) >= SOCKET_PATH_SIZE) {
        return fail_with("the socket's full path is longer than the kernel's limit of %d bytes; "
                         "choose a shorter one, or --listen " SOCKET_DEFAULT_WORD,
                         SOCKET_PATH_SIZE - 1);
    }
    int status = check_place(&address);
    return status == STATUS_DONE ? publish(address.sun_path) : status;
}

void announce_socket(const char *path)
{
    if (strcmp(path, SOCKET_DEFAULT_WORD) == 0) {
        say("listening; `prof top %d` will show it", getpid());
    } else {
        say("listening; `prof top %s` will show it", path);
    }
}
