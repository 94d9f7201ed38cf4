#include "command/target.h"

#include "command/message.h"
#include "command/outside_feed.h"
#include "format/socket_place.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

_Static_assert(MAX_VIEWERS == 16, "the refusal below says so");
const char target_refusal[] =
    "the process turned this viewer away: it has 16 already, belongs to another user, or is ending";

__attribute__((format(printf, 3, 4))) static int refuse(struct target_problem *problem, int error,
                                                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    return -error;
}

static bool is_socket(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
}

/* Returns 0 if the text is no pid. */
static pid_t parse_pid(const char *text)
{
    if (text[strspn(text, "0123456789")] != '\0') {
        return 0;
    }
    long long number = strtoll(text, NULL, 10);
    return number <= INT_MAX ? (pid_t)number : 0;
}

bool target_is_live(const char *target)
{
    return is_socket(target) || (parse_pid(target) && access(target, F_OK) != 0);
}

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) != 0 && errno == ESRCH;
}

bool target_is_gone(const char *target)
{
    return parse_pid(target) && is_gone(parse_pid(target));
}

/* Returns the descriptor or a negative errno. A stopped process with a full backlog would keep a
 * blocking connect waiting for ever. */
static int connect_to(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (snprintf(address.sun_path, SOCKET_PATH_SIZE, "%s", path) >= SOCKET_PATH_SIZE) {
        return -ENAMETOOLONG;
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) {
        return -errno;
    }
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        fcntl(fd, F_SETFL, 0) != 0) {
        int error = errno;
        close(fd);
        return -error;
    }
    return fd;
}

static int explain(struct target_problem *problem, int error, const char *path)
{
    switch (error) {
    case ECONNREFUSED:
        return refuse(problem, error,
                      is_socket(path) ? "nothing listens on %s: its process has ended"
                                      : "%s is neither a socket nor a pid",
                      path);
    case EAGAIN:
        return refuse(problem, error, "the process behind %s accepts nobody; is it stopped?", path);
    case EACCES:
        return refuse(problem, error, "%s is private to its owner; run this as that user", path);
    default:
        return refuse(problem, error, "cannot connect to %s: %s", path, strerror(error));
    }
}

/* The process may have its own /tmp, and know itself by another pid, as in a container. */
static bool find_place_of(unsigned user, pid_t pid, pid_t own_pid, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "/proc/%d/root" SOCKET_PATH_FORMAT, pid, user, own_pid);
    if (!is_socket(path)) {
        snprintf(path, PATH_MAX, SOCKET_PATH_FORMAT, user, pid);
    }
    return is_socket(path);
}

static void find_default_place(pid_t pid, char path[PATH_MAX])
{
    unsigned user = geteuid();
    pid_t own_pid = pid;
    snprintf(path, PATH_MAX, "/proc/%d/status", pid);
    FILE *status = fopen(path, "re");
    char line[256];
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "Uid:\t", strlen("Uid:\t")) == 0) {
            const char *effective = strchr(line + strlen("Uid:\t"), '\t');
            user = effective ? (unsigned)strtoul(effective, NULL, 10) : user;
        } else if (strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0) {
            own_pid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
        }
    }
    if (status) {
        fclose(status);
    }
    /* It may have begun to listen while it was still root. */
    if (!find_place_of(user, pid, own_pid, path) && !find_place_of(0, pid, own_pid, path)) {
        find_place_of(user, pid, own_pid, path);
    }
}

static bool is_answered_by(int connection, pid_t pid)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == pid;
}

static int connect_to_process(pid_t pid, struct target_problem *problem)
{
    if (is_gone(pid)) {
        return refuse(problem, ESRCH, "there is no process %d", pid);
    }
    char path[PATH_MAX];
    find_default_place(pid, path);
    int fd = connect_to(path);
    if (fd == -ENOENT || fd == -ECONNREFUSED) {
        return refuse(problem, -fd,
                      "process %d does not listen at the default place; name its socket, or start "
                      "it with `prof record --listen " SOCKET_DEFAULT_WORD "`",
                      pid);
    }
    if (fd < 0) {
        return explain(problem, -fd, path);
    }
    if (!is_answered_by(fd, pid)) {
        close(fd);
        return refuse(problem, EPERM, "%s is answered by another process than %d", path, pid);
    }
    return fd;
}

int target_connect(const char *target, struct target_problem *problem)
{
    if (parse_pid(target) && !is_socket(target)) {
        return connect_to_process(parse_pid(target), problem);
    }
    int fd = connect_to(target);
    return fd < 0 ? explain(problem, -fd, target) : fd;
}

int target_connect_or_sample(const char *target, struct target_problem *problem)
{
    static atomic_flag has_said = ATOMIC_FLAG_INIT;
    int fd = target_connect(target, problem);
    pid_t pid = is_socket(target) ? 0 : parse_pid(target);
    if (!pid || (fd != -ENOENT && fd != -ECONNREFUSED)) {
        return fd;
    }
    char reason[sizeof problem->text];
    fd = outside_feed_open(pid, reason, sizeof reason);
    if (fd < 0) {
        return refuse(problem, EPERM,
                      "process %d does not listen, and cannot be sampled from outside: %s", pid,
                      reason);
    }
    if (!atomic_flag_test_and_set(&has_said)) {
        say("process %d does not listen, so it is sampled from outside: CPU time only", pid);
    }
    return fd;
}

void target_finish(int connection)
{
    shutdown(connection, SHUT_WR);
}
