/* starter WAY PROGRAM [TIMES]: starts the program in that way, and exits with its status. It does
 * so with 6 KiB of stack left, and fails if that costs it a descriptor. */
#include "hosts/nearly_full_stack.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/wait.h>

static const char *way;
static char *arguments[2];
static int status;

#ifdef __x86_64__
__typeof__(posix_spawn) old_posix_spawn;
__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5");
#else
#define old_posix_spawn posix_spawn
#endif

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void exec_program(void)
{
    const char *program = arguments[0];
    if (is("execve")) {
        execve(program, arguments, environ);
    } else if (is("execv")) {
        execv(program, arguments);
    } else if (is("execl")) {
        execl(program, program, NULL);
    } else if (is("execle")) {
        execle(program, program, NULL, environ);
    } else if (is("execvp")) {
        execvp(basename(program), arguments);
    } else if (is("execvpe")) {
        execvpe(basename(program), arguments, environ);
    } else if (is("execlp")) {
        execlp(basename(program), program, NULL);
    } else if (is("fexecve")) {
        fexecve(open(program, O_PATH), arguments, environ);
    } else if (is("execveat")) {
#if __GLIBC_PREREQ(2, 34)
        int directory = open(".", O_PATH);
        CHECK(chdir("/") == 0);
        execveat(directory, program, arguments, environ, 0);
#else
        execv(program, arguments);
#endif
    }
}

static pid_t spawn_from_elsewhere(void)
{
    int here = open(".", O_PATH);
    CHECK(chdir("/") == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclose(&actions, STDIN_FILENO);
    posix_spawn_file_actions_addfchdir_np(&actions, here);
    posix_spawn_file_actions_addchdir_np(&actions, "below");
    char path[64];
    stpcpy(stpcpy(path, "../"), arguments[0]);
    pid_t child;
    CHECK(posix_spawn(&child, path, &actions, NULL, arguments, environ) == 0);
    close(here);
    return child;
}

static pid_t start_child(void)
{
    pid_t child = -1;
    if (is("posix_spawn")) {
        posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ);
    } else if (is("posix_spawnp")) {
        posix_spawnp(&child, basename(arguments[0]), NULL, NULL, arguments, environ);
    } else if (is("old_posix_spawn")) {
        old_posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ);
    } else if (is("posix_spawn_elsewhere")) {
        child = spawn_from_elsewhere();
    } else if (is("fork") && (child = fork()) == 0) {
        execv(arguments[0], arguments);
        _exit(1);
        /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
    } else if (is("vfork") && (child = vfork()) == 0) {
        execvp(arguments[0], arguments);
        _exit(1);
    }
    return child;
}

static void start(void)
{
    exec_program();
    if (is("system")) {
        status = system(arguments[0]);
    } else if (is("popen")) {
        status = pclose(popen(arguments[0], "w"));
    } else {
        pid_t child = start_child();
        CHECK(child > 0 && waitpid(child, &status, 0) == child);
    }
}

static int lowest_free_descriptor(void)
{
    int fd = dup(STDOUT_FILENO);
    close(fd);
    return fd;
}

static void *work(void *times)
{
    int lowest = lowest_free_descriptor();
    for (intptr_t i = 0; i < (intptr_t)times; i++) {
        run_on_nearly_full_stack(start);
    }
    CHECK(lowest_free_descriptor() == lowest);
    return NULL;
}

int main(int count, char **words)
{
    CHECK(count >= 3);
    way = words[1];
    arguments[0] = words[2];
    if (getenv("CLEAR_ENVIRONMENT")) {
        clearenv();
    }
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 256 << 10) == 0);
    CHECK(pthread_attr_setguardsize(&attributes, 256 << 10) == 0);
    CHECK(pthread_create(&thread, &attributes, work, (void *)(count > 3 ? atol(words[3]) : 1)) ==
          0);
    join_thread(thread);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
