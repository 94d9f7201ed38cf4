/* A threaded parent starts children by fork+exec, vfork+exec, posix_spawn and system.
 * Exposes: locks, timers and signals that leak into a child, and a child spoiling the parent's
 * output. */
#include "host.h"
#include <spawn.h>
#include <sys/wait.h>

static double deadline;
static char self[PATH_MAX];
static char *child_argv[] = {self, "0.005", "child", NULL};

KEEP void hot_fork_exec(double until)
{
    SPIN_UNTIL(until);
}

static void *worker(void *unused)
{
    hot_fork_exec(deadline);
    return unused;
}

static pid_t by_fork(char **env)
{
    pid_t pid = fork();
    if (pid == 0) {
        hot_fork_exec(now() + 0.005);
        execve(self, child_argv, env);
        _exit(127);
    }
    return pid;
}

KEEP static pid_t by_vfork(char **env)
{
    pid_t pid = vfork();
    if (pid == 0) {
        execve(self, child_argv, env);
        _exit(127);
    }
    return pid;
}

static pid_t by_spawn(char **env)
{
    pid_t pid;
    errno = posix_spawn(&pid, self, NULL, NULL, child_argv, env);
    return errno ? -1 : pid;
}

static void check_status(const char *how, int status)
{
    if (status != 0) {
        fail("the child from %s ended with wait status %#x", how, status);
    }
}

static void await(const char *how, pid_t pid)
{
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) != pid) {
        fail("%s: %s", how, strerror(errno));
    }
    check_status(how, status);
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    if (argc > 2) {
        hot_fork_exec(deadline);
        return 0;
    }
    own_path(self);
    pthread_t threads[] = {start_thread(worker, 0, 0), start_thread(worker, 0, 0)};
    char *empty_env[] = {NULL};
    int rounds = 0;
    for (; rounds < 2 || now() < deadline; rounds++) {
        char **env = rounds % 2 ? empty_env : environ;
        await("fork", by_fork(env));
        await("vfork", by_vfork(env));
        await("posix_spawn", by_spawn(env));
        check_status("system", system("i=0; while [ $i -lt 1000 ]; do i=$((i + 1)); done"));
    }
    for (int i = 0; i < COUNT(threads); i++) {
        join_thread(threads[i]);
    }
    if (waitpid(-1, NULL, WNOHANG) != -1) {
        fail("there is a child that this program did not start");
    }
    printf("ok %d children\n", 4 * rounds);
    return 0;
}
