#include "cli/browser.h"

#include "base/pool.h"
#include "command/message.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A browser that was not running yet ends only when the user quits it. */
enum { START_MS = 1000, POLL_MS = 10 };

char *browser_address_of(const char *path)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/-._~";
    char *address = pool_alloc(sizeof "file://" + 3 * strlen(path), 1);
    char *end = stpcpy(address, "file://");
    for (; *path; path++) {
        end += sprintf(end, strchr(plain, *path) ? "%c" : "%%%02X", (unsigned char)*path);
    }
    return address;
}

/* It has none of our streams and not our terminal, so that nothing waits for it or ends it. */
static bool spawn_apart(pid_t *pid, char *script)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t streams;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&streams);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        posix_spawn_file_actions_addopen(&streams, fd, "/dev/null", O_RDWR, 0);
    }
    char *arguments[] = {(char[]){"sh"}, (char[]){"-c"}, script, NULL};
    int error = posix_spawn(pid, "/bin/sh", &streams, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    return error == 0;
}

/* The address stands for a %s in the command, or else follows it. It needs no quotes. */
static bool try_command(const char *command, size_t size, const char *address)
{
    const char *mark = memmem(command, size, "%s", 2);
    size_t head = mark ? (size_t)(mark - command) : size;
    size_t script_size = size + strlen(address) + sizeof " ";
    char *script = pool_alloc(script_size, 1);
    snprintf(script, script_size, "%.*s%s%s%.*s", (int)head, command, mark ? "" : " ", address,
             mark ? (int)(size - head - 2) : 0, mark ? mark + 2 : "");
    pid_t pid;
    int status = 0;
    if (!spawn_apart(&pid, script)) {
        return false;
    }
    for (int ms = 0; ms < START_MS && waitpid(pid, &status, WNOHANG) == 0; ms += POLL_MS) {
        poll(NULL, 0, POLL_MS);
    }
    return status == 0;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

void browser_open(const char *address)
{
    if (!is_set("BROWSER") && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY")) {
        return;
    }
    const char *commands = is_set("BROWSER") ? getenv("BROWSER") : "xdg-open";
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, a failure would go unseen */
    for (const char *command = commands; command && *command;) {
        size_t size = strcspn(command, ":");
        if (size > 0 && try_command(command, size, address)) {
            return;
        }
        command += size + (command[size] == ':');
    }
    warn_user("%s did not open the page; open it yourself, or set BROWSER", commands);
}
