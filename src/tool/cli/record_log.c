#include "cli/record_log.h"

#include "command/message.h"
#include "preload/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int keep_previous(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return STATUS_DONE;
    }
    char old[PATH_MAX + sizeof ".old"];
    snprintf(old, sizeof old, "%s.old", path);
    if (rename(path, old) != 0) {
        return fail_with("cannot keep the previous log as %s: %s", old, strerror(errno));
    }
    return STATUS_DONE;
}

static int publish(const char *path, const struct stat *status)
{
    char id[OUTPUT_ID_SIZE];
    snprintf(id, sizeof id, OUTPUT_ID_FORMAT, (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    bool is_set = setenv(ENV_OUTPUT, path, 1) == 0 && setenv(ENV_OUTPUT_ID, id, 1) == 0;
    return is_set ? STATUS_DONE : fail_no_memory();
}

/* A pipe has no name, and its reader would see its end whenever no process had it open. */
static int publish_inherited(int fd, const struct stat *status)
{
    int inherited = fcntl(fd, F_DUPFD, KEPT_NUMBER);
    inherited = inherited >= 0 ? inherited : fcntl(fd, F_DUPFD, STDERR_FILENO + 1);
    if (inherited < 0) {
        return fail_with("cannot pass the log on to the command: %s", strerror(errno));
    }
    char text[64];
    snprintf(text, sizeof text, "%d", inherited);
    if (setenv(ENV_OUTPUT_FD, text, 1) != 0) {
        return fail_no_memory();
    }
    snprintf(text, sizeof text, "/proc/%d/fd/%d", getpid(), inherited);
    return publish(text, status);
}

int open_log(const char *path, int *fd, struct stat *status)
{
    if (strcmp(path, "-") == 0) {
        *fd = STDOUT_FILENO;
        if (fstat(STDOUT_FILENO, status) != 0 || isatty(STDOUT_FILENO)) {
            return fail_with(
                "a log is binary: send standard output to a file or a pipe, or give -o a name");
        }
        return STATUS_DONE;
    }
    int result = keep_previous(path);
    if (result != STATUS_DONE) {
        return result;
    }
    *fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
    if (*fd < 0 || fstat(*fd, status) != 0) {
        return fail_with("cannot write %s: %s", path, strerror(errno));
    }
    return STATUS_DONE;
}

static int use_standard_output(const struct stat *status)
{
    int result = publish_inherited(STDOUT_FILENO, status);
    if (result == STATUS_DONE && dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        return fail_with("cannot send the command's output to standard error: %s", strerror(errno));
    }
    return result;
}

int prepare_log(const char *path)
{
    int fd;
    struct stat status;
    int result = open_log(path, &fd, &status);
    if (result != STATUS_DONE) {
        return result;
    }
    if (strcmp(path, "-") == 0) {
        return use_standard_output(&status);
    }
    char number[16];
    snprintf(number, sizeof number, "%d", KEPT_NUMBER);
    setenv(ENV_OUTPUT_FD, number, 1); /* for a command that gives up the right to open the log */
    char absolute[PATH_MAX];
    bool has_name = !S_ISFIFO(status.st_mode) && realpath(path, absolute);
    result = has_name ? publish(absolute, &status) : publish_inherited(fd, &status);
    close(fd);
    return result;
}
