#include "cli/record_stand_in.h"

#include "base/clock.h"
#include "base/failure.h"
#include "cli/record_leftovers.h"
#include "command/message.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct ends {
    int line;
    int waker;
    int signals;
};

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

static struct {
    pid_t pid; /* 0 once it has been waited for */
    int wait_status;
} recorder;

/* As the first process of a container, we are given the command's orphans too. */
static void bury_children(void)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == recorder.pid) {
            recorder.pid = 0;
            recorder.wait_status = status;
        }
    }
}

static void await_recorder(void)
{
    if (recorder.pid) {
        TEMP_FAILURE_RETRY(waitpid(recorder.pid, &recorder.wait_status, 0));
    }
}

static void hand_on_signals(const struct ends *ends)
{
    struct stand_in_news news = {0};
    while (read(ends->signals, &news.signal, sizeof news.signal) == sizeof news.signal) {
        if (news.signal.ssi_signo == SIGCHLD && news.signal.ssi_code > SI_USER) {
            bury_children();
            continue;
        }
        if (news.signal.ssi_signo == SIGCONT) {
            send(ends->waker, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        }
        news.time_ns = clock_now();
        send(ends->line, &news, sizeof news, MSG_NOSIGNAL);
    }
}

/* Returns false if the minder has gone without saying how the command ended. */
static bool follow_command(const struct ends *ends, int *wait_status)
{
    for (;;) {
        struct pollfd polled[] = {{.fd = ends->line, .events = POLLIN},
                                  {.fd = ends->signals, .events = POLLIN}};
        poll(polled, sizeof polled / sizeof *polled, -1);
        hand_on_signals(ends);
        ssize_t size = recv(ends->line, wait_status, sizeof *wait_status, MSG_DONTWAIT | MSG_TRUNC);
        if (size == 0) {
            return false;
        }
        if (size == sizeof *wait_status) {
            if (!WIFSTOPPED(*wait_status)) {
                return true;
            }
            raise_unblocked(WSTOPSIG(*wait_status));
            send(ends->line, &(struct stand_in_news){0}, sizeof(struct stand_in_news),
                 MSG_NOSIGNAL);
        }
    }
}

_Noreturn static void stand_in_for_command(const struct ends *ends)
{
    prctl(PR_SET_NAME, "stand-in"); /* whoever kills "prof" by name does not mean the command */
    close_inherited_descriptors(-1);
    int status;
    bool is_known = follow_command(ends, &status);
    shutdown(ends->line, SHUT_RDWR);
    await_recorder();
    if (WIFSIGNALED(recorder.wait_status)) {
        warn_user("the log is cut short, as its recorder was ended: %s",
                  strsignal(WTERMSIG(recorder.wait_status)));
    }
    status = is_known ? status : recorder.wait_status;
    if (WIFEXITED(status)) {
        _exit(WEXITSTATUS(status));
    }
    prctl(PR_SET_DUMPABLE, 0); /* or our core would replace the command's */
    raise_unblocked(WTERMSIG(status));
    _exit(SIGNALLED_STATUS + WTERMSIG(status)); /* as pid 1, we are still here */
}

/* Returns 0 or a failure(). */
static int hear_verdict(int line)
{
    char reason[FAILURE_TEXT_SIZE] = "";
    if (TEMP_FAILURE_RETRY(recv(line, reason, sizeof reason - 1, 0)) <= 0) {
        return failure(ECHILD, "the recorder has ended at its start");
    }
    return reason[0] ? failure(EPERM, "%s", reason) : 0;
}

static void close_pair(int first, int second)
{
    if (first >= 0) {
        close(first);
        close(second);
    }
}

int stand_in_fork_recorder(struct stand_in *stand_in)
{
    sigset_t all;
    sigset_t pending;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &stand_in->mask);
    sigpending(&pending);
    /* If it is ignored, a child's status is thrown away. */
    stand_in->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    stand_in->pid = getpid();
    int line[2] = {-1, -1};
    int waker[2] = {-1, -1};
    int signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    bool is_ready = signals >= 0 &&
                    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line) == 0 &&
                    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, waker) == 0;
    recorder.pid = is_ready ? fork() : -1;
    if (recorder.pid == 0) {
        close(signals);
        close_pair(line[0], waker[0]);
        stand_in->line = line[1];
        stand_in->waker = waker[1];
        return 0;
    }
    int result = recorder.pid < 0
                     ? failure(errno, "the recorder cannot be started: %s", strerror(errno))
                     : 0;
    close_pair(line[1], waker[1]);
    if (result == 0) {
        result = hear_verdict(line[0]);
        if (result == 0) {
            stand_in_for_command(&(struct ends){line[0], waker[0], signals});
        }
        await_recorder();
        forget_child_signal(&pending);
    }
    close_pair(line[0], waker[0]);
    if (signals >= 0) {
        close(signals);
    }
    restore_callers_signals(stand_in);
    return result;
}

void stand_in_accept(const struct stand_in *stand_in)
{
    send(stand_in->line, "", 1, MSG_NOSIGNAL);
}

void stand_in_decline(const struct stand_in *stand_in, const char *reason)
{
    send(stand_in->line, reason, strlen(reason), MSG_NOSIGNAL);
    _exit(STATUS_FAILED);
}
