#include "command/outside_feed.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MESSAGE_START "prof: "

/* In a session of its own it hears no Ctrl-C, and so outlasts its viewer's request to finish. */
static bool start_recorder(pid_t pid, int log, int errors)
{
    while (waitpid(-1, NULL, WNOHANG) > 0) { /* earlier ones; a viewer has no other children */
    }
    char number[sizeof "-2147483648"];
    snprintf(number, sizeof number, "%d", pid);
    char words[][sizeof "--output=-"] = {"prof", "record", "--quiet", "--output=-", "--pid"};
    char *arguments[] = {words[0], words[1], words[2], words[3], words[4], number, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int error = posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    error = error ? error : posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    pid_t child;
    error = error
                ? error
                : posix_spawn(&child, "/proc/self/exe", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = error;
    return error == 0;
}

static bool has_begun(int log)
{
    char byte;
    ssize_t size;
    do {
        size = recv(log, &byte, 1, MSG_PEEK);
    } while (size < 0 && errno == EINTR);
    return size > 0;
}

static void read_reason(int errors, char *reason, size_t capacity)
{
    char text[1024] = "";
    const char *line = read(errors, text, sizeof text - 1) > (ssize_t)strlen(MESSAGE_START)
                           ? text + strlen(MESSAGE_START)
                           : "`prof record` could not be started";
    snprintf(reason, capacity, "%.*s", (int)strcspn(line, "\n"), line);
}

int outside_feed_open(pid_t pid, char *reason, size_t capacity)
{
    int log[2];
    int errors[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, log) != 0) {
        snprintf(reason, capacity, "%s", strerror(errno));
        return -1;
    }
    bool has_pipe = pipe2(errors, O_CLOEXEC | O_NONBLOCK) == 0;
    bool is_flowing = has_pipe && start_recorder(pid, log[1], errors[1]);
    if (!is_flowing) {
        snprintf(reason, capacity, "%s", strerror(errno));
    }
    close(log[1]);
    if (is_flowing && !has_begun(log[0])) {
        read_reason(errors[0], reason, capacity);
        is_flowing = false;
    }
    if (has_pipe) {
        close(errors[0]);
        close(errors[1]);
    }
    if (!is_flowing) {
        close(log[0]);
    }
    return is_flowing ? log[0] : -1;
}
