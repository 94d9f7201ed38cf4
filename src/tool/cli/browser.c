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

/* A script that tries each command in turn. The address, which needs no quotes, stands for a %s in
 * the command, or else follows it. */
static char *script_of(const char *commands, const char *address)
{
    char *script = pool_alloc(strlen(commands) + 1, strlen(address) + sizeof "false || {  \n}");
    char *end = stpcpy(script, "false");
    for (const char *command = commands; *command; command += *command == ':') {
        size_t size = strcspn(command, ":");
        const char *mark = memmem(command, size, "%s", 2);
        const char *tail = mark ? mark + 2 : command + size;
        if (size > 0) {
            end += sprintf(end, " || { %.*s%s%s%.*s\n}", (int)((mark ? mark : tail) - command),
                           command, mark ? "" : " ", address, (int)(command + size - tail), tail);
        }
        command += size;
    }
    return script;
}

static bool starts(char *script)
{
    pid_t pid;
    int status = 0;
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, a failure would go unseen */
    if (!spawn_apart(&pid, script)) {
        return false;
    }
    for (int ms = 0; ms < START_MS && waitpid(pid, &status, WNOHANG) == 0; ms += POLL_MS) {
        poll(NULL, 0, POLL_MS);
    }
    return status == 0;
}

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

void browser_open(const char *address)
{
    const char *commands = setting("BROWSER");
    if (!commands && (setting("DISPLAY") || setting("WAYLAND_DISPLAY"))) {
        commands = "xdg-open";
    }
    if (commands && !starts(script_of(commands, address))) {
        warn_user("%s did not open the page; open it yourself, or set BROWSER", commands);
    }
}
