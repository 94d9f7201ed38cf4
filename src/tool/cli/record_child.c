#include "cli/record_child.h"

#include "command/message.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNALLED_STATUS = 128 };

_Noreturn static void become_command(char **arguments, int gate, const sigset_t *mask,
                                     bool sends_output_to_errors)
{
    char byte;
    if (read(gate, &byte, 1) == 1) {
        if (sends_output_to_errors) {
            dup2(STDERR_FILENO, STDOUT_FILENO);
        }
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(arguments[0], arguments);
        say("cannot run %s: %s", arguments[0], strerror(errno));
    }
    _exit(STATUS_FAILED);
}

int child_create(struct child *child, char **arguments, bool sends_output_to_errors)
{
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigprocmask(SIG_BLOCK, &all, &mask);
    int gate[2];
    *child = (struct child){.signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC)};
    child->pid = child->signals >= 0 && pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
    if (child->pid < 0) {
        return fail_with("cannot run %s: %s", arguments[0], strerror(errno));
    }
    if (child->pid == 0) {
        close(gate[1]);
        become_command(arguments, gate[0], &mask, sends_output_to_errors);
    }
    close(gate[0]);
    child->gate = gate[1];
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the status is thrown away */
    return STATUS_DONE;
}

/* A pipe must end when the command closes it. Our own descriptors are those that close at exec. */
static void close_inherited_descriptors(int kept)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    DIR *listing = null < 0 ? NULL : opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int fd = entry->d_name[0] == '.' ? kept : (int)strtol(entry->d_name, NULL, 10);
        if (fd != kept && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0) {
            dup2(null, fd);
        }
    }
    if (listing) {
        closedir(listing);
    }
    if (null >= 0) {
        close(null);
    }
}

void child_release(struct child *child, int log_fd)
{
    close_inherited_descriptors(log_fd);
    if (write(child->gate, "", 1) != 1) {
        say("the command was ended before it could run");
    }
    close(child->gate);
}

void child_abandon(struct child *child)
{
    close(child->gate);
    waitpid(child->pid, NULL, 0);
}

static void raise_unblocked(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* The terminal signals the command itself, as they share a process group; but only a session's
 * leader hears of a hang-up, and only we have the alarm that was set before we were run. */
static bool is_for_command(const struct signalfd_siginfo *info, pid_t command)
{
    if (info->ssi_code <= SI_USER) {
        return (pid_t)info->ssi_pid != command && (pid_t)info->ssi_pid != getpid();
    }
    return info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
}

bool child_tend(struct child *child)
{
    struct signalfd_siginfo info;
    while (read(child->signals, &info, sizeof info) == sizeof info) {
        if (is_for_command(&info, child->pid)) {
            kill(child->pid, (int)info.ssi_signo);
        }
    }
    int status;
    if (!child->has_ended && waitpid(child->pid, &status, WNOHANG | WUNTRACED) > 0) {
        child->wait_status = status;
        child->has_ended = !WIFSTOPPED(status);
        /* For the shell's job control. Whoever sends SIGSTOP would not know to continue us. */
        if (WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP) {
            raise_unblocked(WSTOPSIG(status));
        }
    }
    return !child->has_ended;
}

int child_finish(struct child *child)
{
    while (!child->has_ended && child_tend(child)) {
        poll(&(struct pollfd){.fd = child->signals, .events = POLLIN}, 1, -1);
    }
    if (WIFEXITED(child->wait_status)) {
        return WEXITSTATUS(child->wait_status);
    }
    prctl(PR_SET_DUMPABLE, 0); /* or our core would replace the command's */
    raise_unblocked(WTERMSIG(child->wait_status));
    return SIGNALLED_STATUS + WTERMSIG(child->wait_status); /* as pid 1, we are still here */
}
