/* Ends the recording before the process image is replaced, and begins another if that fails. */
#include "preload/activation.h"
#include "preload/interpose.h"
#include "recorder/lifecycle.h"
#include "recorder/progress.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdint.h>
#include <unistd.h>

INTERPOSE(execve);
INTERPOSE(execvpe);
INTERPOSE(fexecve);
#if __GLIBC_PREREQ(2, 34)
INTERPOSE(execveat);
#endif

static bool before_exec(void)
{
    bool was_recording = activation_suspend(END_EXEC);
    if (lifecycle_is_own_process()) {
        progress_flush(); /* the host's own recordings must go on if the exec fails */
    }
    return was_recording;
}

static int after_failed_exec(bool was_recording, int result)
{
    if (was_recording) {
        activation_resume();
    }
    return result;
}

int execve(const char *path, char *const arguments[], char *const environment[])
{
    bool was_recording = before_exec();
    return after_failed_exec(was_recording, next_execve()(path, arguments, environment));
}

int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    bool was_recording = before_exec();
    return after_failed_exec(was_recording, next_execvpe()(file, arguments, environment));
}

int fexecve(int fd, char *const arguments[], char *const environment[])
{
    bool was_recording = before_exec();
    return after_failed_exec(was_recording, next_fexecve()(fd, arguments, environment));
}

#if __GLIBC_PREREQ(2, 34)
int execveat(int fd, const char *path, char *const arguments[], char *const environment[], int flags)
{
    bool was_recording = before_exec();
    return after_failed_exec(was_recording, next_execveat()(fd, path, arguments, environment, flags));
}
#endif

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
