#include "support/command.h"

#include "support/scratch.h"
#include "support/test.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_FOUND = 127 };

static struct command_result result;
static char *command;

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static pid_t spawn_shell(int out, int err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    char *arguments[] = {"sh", "-c", command, NULL};
    pid_t pid;
    require(posix_spawn(&pid, "/bin/sh", &actions, NULL, arguments, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

static void run_formatted(const char *format, va_list arguments)
{
    /* The arguments may point into the previous result. */
    char *text;
    require(vasprintf(&text, format, arguments) >= 0);
    free(command);
    command = text;
    free((char *)result.out);
    free((char *)result.err);

    int out = memfd_create("out", MFD_CLOEXEC);
    int err = memfd_create("err", MFD_CLOEXEC);
    require(out >= 0 && err >= 0);
    /* Processes that share a memfd do not share its offset safely. */
    require(fcntl(out, F_SETFL, O_APPEND) == 0 && fcntl(err, F_SETFL, O_APPEND) == 0);
    pid_t pid = spawn_shell(out, err);
    int status;
    struct rusage usage;
    require(wait4(pid, &status, 0, &usage) == pid);

    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result.cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    result.out = read_descriptor(out, NULL);
    result.err = read_descriptor(err, NULL);
    close(out);
    close(err);
}

const struct command_result *run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    run_formatted(format, arguments);
    va_end(arguments);
    return &result;
}

/* The shell says "sh: 1: jq: not found". A program that is named by its path is one of ours. */
static void skip_if_tool_is_missing(void)
{
    char tool[64];
    int length = 0;
    const char *line = strstr(result.err, "sh: ");
    if (line && sscanf(line, "sh: %*[^:]: %63[^:/]: %n", tool, &length) == 1 && length > 0) {
        skip_because("%s is missing", tool);
    }
}

const char *run_ok(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    run_formatted(format, arguments);
    va_end(arguments);
    if (result.status == NOT_FOUND) {
        skip_if_tool_is_missing();
    }
    if (result.status != 0) {
        fail_msg("status %d from: %s\n%s%s", result.status, command, result.out, result.err);
    }
    return result.out;
}

void skip_unless(const char *probe)
{
    if (run("%s", probe)->status != 0) {
        skip_because("this fails: %s", probe);
    }
}
