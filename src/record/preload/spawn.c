/* The calls that start a program in a new process. Inside glibc they reach the kernel without
 * passing through fork or exec, or through one another. */
#include "preload/activation.h"
#include "preload/interpose.h"
#include "preload/launch.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

INTERPOSE(posix_spawn);
INTERPOSE(posix_spawnp);
INTERPOSE(system);
INTERPOSE(popen);

/* glibc has no call that reads a list of file actions. It has kept them so since it first had one
 * that changes the directory, in 2.29. */
struct file_action {
    enum { ACTION_CHDIR = 3, ACTION_FCHDIR = 4 } kind;
    union {
        const char *path;
        int fd;
        char largest[24];
    };
};

static void close_directory(int directory)
{
    if (directory >= 0) {
        syscall(SYS_close, directory);
    }
}

/* Opens the directory that the child will be in, unless that is AT_FDCWD. */
static int open_childs_directory(const posix_spawn_file_actions_t *actions)
{
    int directory = AT_FDCWD;
    for (int i = 0; actions && i < actions->__used; i++) {
        const struct file_action *action = (const struct file_action *)actions->__actions + i;
        bool is_by_path = action->kind == ACTION_CHDIR;
        if (is_by_path || action->kind == ACTION_FCHDIR) {
            long next = syscall(SYS_openat, is_by_path ? directory : action->fd,
                                is_by_path ? action->path : ".", O_PATH | O_CLOEXEC);
            close_directory(directory);
            directory = (int)next;
        }
    }
    return directory;
}

static int spawn(__typeof__(posix_spawn) *next, struct launch launch, pid_t *child,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const *arguments)
{
    int saved_errno = errno;
    launch.directory = open_childs_directory(actions);
    size_t size = launch_judge(&launch);
    close_directory(launch.directory);
    errno = saved_errno;
    if (size) {
        launch_adapt_environment(&launch, alloca(size));
    }
    int error = next(child, launch.program, actions, attributes, arguments, launch.environment);
    if (error == EAGAIN && activation_give_way()) {
        error = next(child, launch.program, actions, attributes, arguments, launch.environment);
    }
    if (!error) {
        launch_report(&launch);
    }
    return error;
}

#define DEFINE_SPAWN(name, next, searches)                                                         \
    int name(pid_t *child, const char *program, const posix_spawn_file_actions_t *actions,         \
             const posix_spawnattr_t *attributes, char *const arguments[],                         \
             char *const environment[])                                                            \
    {                                                                                              \
        struct launch launch = {                                                                   \
            .program = program, .searches_path = (searches), .environment = environment};          \
        return spawn(next, launch, child, actions, attributes, arguments);                         \
    }

DEFINE_SPAWN(posix_spawn, next_posix_spawn(), false)
DEFINE_SPAWN(posix_spawnp, next_posix_spawnp(), true)

#ifdef __x86_64__
/* Programs from before glibc 2.15 get versions that hand a file with no #! to the shell. */
static __typeof__(posix_spawn) *next_old(const char *name)
{
    void *address = dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5");
    __typeof__(posix_spawn) *function;
    memcpy(&function, &address, sizeof address);
    return function;
}

EXPORTED __typeof__(posix_spawn) old_posix_spawn, old_posix_spawnp;
DEFINE_SPAWN(old_posix_spawn, next_old("posix_spawn"), false)
DEFINE_SPAWN(old_posix_spawnp, next_old("posix_spawnp"), true)
__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5\n"
        ".symver old_posix_spawnp, posix_spawnp@GLIBC_2.2.5");
#endif

/* The shell is the system's own, so the library does it no harm, and once in it sees the rest. */
__attribute__((noinline)) static void report_shell(void)
{
    struct launch launch = {.program = _PATH_BSHELL, .directory = AT_FDCWD, .environment = environ};
    launch_judge(&launch);
    launch_report(&launch);
}

int system(const char *command)
{
    report_shell();
    return next_system()(command);
}

FILE *popen(const char *command, const char *mode)
{
    report_shell();
    return next_popen()(command, mode);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's other name for it */
EXPORTED FILE *_IO_popen(const char *command, const char *mode);
FILE *_IO_popen(const char *command, const char *mode)
{
    return popen(command, mode);
}
