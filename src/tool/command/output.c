#include "command/output.h"

#include "base/pool.h"
#include "command/input.h"
#include "command/message.h"
#include "format/segment_list.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_input(const struct invocation *invocation, const struct stat *file)
{
    for (const char *const *log = input_logs(invocation); *log; log++) {
        struct stat input;
        int result = strcmp(*log, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*log, &input);
        if (result == 0 && input.st_dev == file->st_dev && input.st_ino == file->st_ino) {
            return true;
        }
    }
    return false;
}

static bool is_segment_of_input(const struct invocation *invocation, const char *real_path)
{
    char *copy = strdup(real_path);
    struct stat directory;
    bool is_segment = copy && segment_of_path(real_path, &(struct segment){0}) &&
                      stat(dirname(copy), &directory) == 0 && is_input(invocation, &directory);
    free(copy);
    return is_segment;
}

static int refuse_input(const struct output *output)
{
    return fail_with("%s is one of the logs being read; write to another file", output->name);
}

static int fail_writing(const struct output *output)
{
    return fail_with("cannot write %s: %s", output->name, strerror(errno ? errno : EIO));
}

static int open_standard(struct output *output, const struct invocation *invocation, bool is_binary)
{
    struct stat file;
    output->name = "standard output";
    if (fstat(STDOUT_FILENO, &file) == 0 && S_ISREG(file.st_mode) && is_input(invocation, &file)) {
        return refuse_input(output);
    }
    if (is_binary && isatty(STDOUT_FILENO)) {
        return usage_error(invocation->command,
                           "the output is binary; name a file with -o, or pipe it");
    }
    output->file = stdout;
    return STATUS_DONE;
}

static char draft_path[PATH_MAX + sizeof ".2147483647.tmp"];

/* This may run at any time: once the draft has been renamed, there is nothing under its name. */
static void remove_draft(void *unused)
{
    (void)unused;
    unlink(draft_path);
}

static void remove_draft_and_die(int number)
{
    remove_draft(NULL);
    raise(number);
}

static void remove_draft_if_interrupted(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU};
    struct sigaction action = {.sa_handler = remove_draft_and_die, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL) {
            sigaction(signals[i], &action, NULL);
        }
    }
}

/* `old` is the file that it will replace, or NULL. */
static FILE *open_draft(struct output *output, const struct stat *old)
{
    snprintf(draft_path, sizeof draft_path, "%s.%d.tmp", output->final_path, getpid());
    remove_draft_if_interrupted();
    pool_defer(remove_draft, NULL);
    FILE *file = fopen(draft_path, "wxe");
    output->is_draft = file != NULL;
    if (file && old) {
        fchmod(fileno(file), old->st_mode & 0777);
    }
    return file;
}

static int open_file(struct output *output, const char *path, const struct invocation *invocation)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    output->final_path = exists ? realpath(path, pool_alloc(PATH_MAX, 1)) : path;
    if (exists && S_ISREG(old.st_mode) &&
        (is_input(invocation, &old) ||
         (output->final_path && is_segment_of_input(invocation, output->final_path)))) {
        return refuse_input(output);
    }
    /* Devices and names like /dev/stdout must be written in place. */
    bool is_replaceable = !exists || (S_ISREG(old.st_mode) && access(path, W_OK) == 0 &&
                                      strncmp(path, "/dev/", strlen("/dev/")) != 0);
    if (is_replaceable && output->final_path) {
        output->file = open_draft(output, exists ? &old : NULL);
    }
    if (!output->file) {
        output->file = fopen(path, "we");
    }
    return output->file ? STATUS_DONE : fail_writing(output);
}

int output_open(struct output *output, const char *path, const struct invocation *invocation,
                bool is_binary)
{
    *output = (struct output){.name = path};
    if (!path || strcmp(path, "-") == 0) {
        return open_standard(output, invocation, is_binary);
    }
    return open_file(output, path, invocation);
}

static int check_written(const struct output *output, int status)
{
    bool is_whole = fflush(output->file) == 0 && !ferror(output->file);
    if (is_whole || errno == EPIPE || status != STATUS_DONE) {
        return status;
    }
    return fail_writing(output);
}

int output_finish_standard(int status)
{
    status = check_written(&(struct output){.file = stdout, .name = "standard output"}, status);
    clearerr(stdout);
    return status;
}

int output_close(struct output *output, int status)
{
    progress_clear();
    if (output->file == stdout) {
        status = output_finish_standard(status);
    } else if (output->file) {
        status = check_written(output, status);
        if (fclose(output->file) != 0 && errno != EPIPE && status == STATUS_DONE) {
            status = fail_writing(output);
        }
    }
    if (status == STATUS_DONE && output->is_draft && rename(draft_path, output->final_path) != 0) {
        status = fail_writing(output);
    }
    return status;
}
