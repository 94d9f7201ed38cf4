/* Does its work in a daemon (fork, setsid, fork, chdir) while the parent waits on a pipe.
 * Exposes: sampling that stops at fork, relative output paths, and exit hooks that hang in a child.
 */
#include "host.h"
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

KEEP void hot_daemonize(double seconds)
{
    SPIN_UNTIL(now() + seconds);
}

static void become_daemon(void)
{
    CHECK(setsid() > 0);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid > 0) {
        _exit(0);
    }
    CHECK(chdir("/") == 0);
    int null = open("/dev/null", O_RDWR);
    CHECK(null > STDERR_FILENO);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        CHECK(dup2(null, fd) == fd);
    }
    CHECK(close(null) == 0);
}

static void reap(const char *who, pid_t pid)
{
    int status;
    CHECK(waitpid(pid, &status, 0) == pid);
    if (status != 0) {
        fail("the %s ended with wait status %#x", who, status);
    }
}

int main(int argc, char **argv)
{
    double seconds = duration(argc, argv);
    int channel[2];
    CHECK(pipe(channel) == 0);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0); /* to learn the daemon's exit status */
    pid_t child = fork(), daemon_pid;
    CHECK(child >= 0);
    if (child == 0) {
        CHECK(close(channel[0]) == 0);
        become_daemon();
        alarm((unsigned)seconds + 60); /* a stuck daemon must not linger */
        hot_daemonize(seconds);
        daemon_pid = getpid();
        CHECK(write(channel[1], &daemon_pid, sizeof daemon_pid) == sizeof daemon_pid);
        return 0;
    }

    CHECK(close(channel[1]) == 0);
    reap("first child", child);
    if (read(channel[0], &daemon_pid, sizeof daemon_pid) != sizeof daemon_pid) {
        fail("the daemon did not report (errno %d)", errno);
    }
    CHECK(read(channel[0], &(char){0}, 1) == 0);
    reap("daemon", daemon_pid);
    puts("ok the daemon finished");
    return 0;
}
