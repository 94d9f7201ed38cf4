/* The exec family. The recording ends before the process image is replaced, and another begins if
 * that fails. */
#include "api/lifecycle.h"
#include "api/progress.h"
#include "preload/activation.h"
#include "preload/interpose.h"
#include "preload/launch.h"
#include "preload/start_up.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

INTERPOSE(execve);
INTERPOSE(execvpe);
INTERPOSE(fexecve);
/* NOLINTNEXTLINE(readability-redundant-declaration): it is missing before glibc 2.34 */
int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
             int flags);
INTERPOSE(execveat);

enum { DESCRIPTOR_NAME_SIZE = 32 };

enum exec_kind { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_DIRECTORY };

struct exec_call {
    enum exec_kind kind;
    int fd;
    const char *path;
    int flags;
    char *const *arguments;
};

static int call_next(const struct exec_call *call, char *const *environment)
{
    switch (call->kind) {
    case BY_SEARCH:
        return next_execvpe()(call->path, call->arguments, environment);
    case BY_DESCRIPTOR:
        return next_fexecve()(call->fd, call->arguments, environment);
    case BY_DIRECTORY:
        if (!next_execveat()) {
            return (int)syscall(SYS_execveat, call->fd, call->path, call->arguments, environment,
                                call->flags);
        }
        return next_execveat()(call->fd, call->path, call->arguments, environment, call->flags);
    default:
        return next_execve()(call->path, call->arguments, environment);
    }
}

/* Writes the name under which /proc shows a descriptor's file. */
static const char *name_descriptor(int fd, char name[DESCRIPTOR_NAME_SIZE])
{
    static const char directory[] = "/proc/self/fd/";
    char *start = name + DESCRIPTOR_NAME_SIZE - 1;
    *start = '\0';
    unsigned rest = (unsigned)fd;
    do {
        *--start = (char)('0' + rest % 10);
    } while (rest /= 10);
    return memcpy(start - (sizeof directory - 1), directory, sizeof directory - 1);
}

static int exec(const struct exec_call *call, char *const *environment)
{
    char name[DESCRIPTOR_NAME_SIZE];
    bool has_path = call->kind != BY_DESCRIPTOR && !(call->flags & AT_EMPTY_PATH && !call->path[0]);
    struct launch launch = {
        .program = has_path ? call->path : name_descriptor(call->fd, name),
        .searches_path = call->kind == BY_SEARCH,
        .directory = call->kind == BY_DIRECTORY ? call->fd : AT_FDCWD,
        .environment = environment,
    };
    size_t size = launch_judge(&launch);
    if (size) {
        launch_adapt_environment(&launch, alloca(size));
    }
    environment = launch.environment;
    if (!has_path && call->arguments && call->arguments[0]) {
        launch.program = call->arguments[0];
    }
    launch_report(&launch);

    /* Many programs search the PATH by trying each place in turn. */
    if (launch.judgement.obstacle == OBSTACLE_CONFINED || !lifecycle_is_own_process() ||
        (call->kind == BY_PATH && access(call->path, F_OK) != 0 && errno == ENOENT)) {
        return call_next(call, environment);
    }
    bool was_recording = activation_suspend(END_EXEC);
    progress_flush(); /* the host's own recordings must go on if the exec fails */
    char word[HANDOVER_SIZE];
    char **copy = alloca(start_up_environment_size(environment) * sizeof *copy);
    struct host_call handing_over;
    deep_call_begin(&handing_over);
    environment = start_up_hand_over(environment, copy, word);
    deep_call_end(&handing_over);
    int result = call_next(call, environment);
    if (was_recording) {
        activation_resume();
    }
    return result;
}

int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec(&(struct exec_call){BY_PATH, -1, path, 0, arguments}, environment);
}

int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return exec(&(struct exec_call){BY_SEARCH, -1, file, 0, arguments}, environment);
}

int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return exec(&(struct exec_call){BY_DESCRIPTOR, fd, NULL, 0, arguments}, environment);
}

int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
             int flags)
{
    return exec(&(struct exec_call){BY_DIRECTORY, fd, path, flags, arguments}, environment);
}

/* Inside glibc the rest reach the kernel without passing through the functions above. */

EXPORTED int execv(const char *path, char *const arguments[])
{
    return execve(path, arguments, environ);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    return execvpe(file, arguments, environ);
}

enum list_form { LIST_PLAIN, LIST_SEARCHES_PATH, LIST_HAS_ENVIRONMENT };

static int exec_list(enum list_form form, const char *file, const char *first, va_list rest)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *)) {
        count++;
    }
    va_end(counting);

    char **arguments = alloca(count * sizeof *arguments); /* a child of vfork must not allocate */
    arguments[0] = (char *)(uintptr_t)first;
    for (size_t i = 1; i < count; i++) {
        arguments[i] = va_arg(rest, char *);
    }
    if (form == LIST_SEARCHES_PATH) {
        return execvpe(file, arguments, environ);
    }
    return execve(file, arguments, form == LIST_HAS_ENVIRONMENT ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_EXEC(name, form)                                                               \
    EXPORTED int name(const char *file, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(form, file, first, rest);                                           \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_EXEC(execl, LIST_PLAIN)
DEFINE_LIST_EXEC(execlp, LIST_SEARCHES_PATH)
DEFINE_LIST_EXEC(execle, LIST_HAS_ENVIRONMENT)
