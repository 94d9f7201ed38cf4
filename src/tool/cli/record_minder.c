#include "cli/record_minder.h"

#include "base/clock.h"
#include "base/own_fd.h"
#include "cli/record_leftovers.h"
#include "command/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A service manager signals the processes of a service one after the other. */
#define LONGEST_WAIT_FOR_COPY_NS (20 * NS_PER_MS)
enum { LOOK_INTERVAL_MS = 50 };

/* The command, as we know it. */
struct charge {
    const struct stand_in *stand_in;
    pid_t command;
    int status; /* its latest wait status */
    bool owes_report;
    bool has_ended;
    bool is_stopped;
    bool owes_continuation;   /* our stop may have come after a SIGCONT to the group */
    bool copies_stop;         /* it was stopped because the stand-in was */
    unsigned stops_to_follow; /* that the stand-in was told of, and has not come back from */
};

void restore_callers_signals(const struct stand_in *stand_in)
{
    if (stand_in->ignores_children) {
        signal(SIGCHLD, SIG_IGN);
    }
    sigprocmask(SIG_SETMASK, &stand_in->mask, NULL);
}

/* systemd says thus which process is to take its sockets, and to report to its watchdog. */
static void take_over_variable(const char *name, pid_t stand_in)
{
    const char *value = getenv(name);
    if (value && strtol(value, NULL, 10) == stand_in) {
        char text[sizeof "-2147483648"];
        snprintf(text, sizeof text, "%d", getpid());
        setenv(name, text, 1);
    }
}

_Noreturn static void become_command(const struct stand_in *stand_in, char **arguments, int gate,
                                     bool sends_output_to_errors)
{
    char byte;
    if (read(gate, &byte, 1) == 1) {
        if (sends_output_to_errors) {
            dup2(STDERR_FILENO, STDOUT_FILENO);
        }
        take_over_variable("LISTEN_PID", stand_in->pid);
        take_over_variable("WATCHDOG_PID", stand_in->pid);
        restore_callers_signals(stand_in);
        execvp(arguments[0], arguments);
        say("cannot run %s: %s", arguments[0], strerror(errno));
    }
    _exit(STATUS_FAILED);
}

/* Takes our own copy of the stand-in's signal, if there is one. */
static bool take_copy(const struct stand_in_news *news)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, (int)news->signal.ssi_signo);
    uint64_t deadline_ns = news->time_ns + LONGEST_WAIT_FOR_COPY_NS;
    for (;;) {
        uint64_t now_ns = clock_now();
        struct timespec left = timespec_of_ns(now_ns < deadline_ns ? deadline_ns - now_ns : 0);
        siginfo_t own;
        if (sigtimedwait(&set, &own, &left) < 0) {
            if (errno != EINTR) {
                return false;
            }
        } else if (own.si_code == news->signal.ssi_code &&
                   own.si_pid == (pid_t)news->signal.ssi_pid) {
            return true;
        }
    }
}

static void send_signal(struct charge *charge, pid_t receiver, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (info->ssi_code == SI_QUEUE && receiver > 0) {
        sigqueue(receiver, number, (union sigval){.sival_ptr = (void *)(uintptr_t)info->ssi_ptr});
    } else {
        kill(receiver, number);
    }
    charge->owes_continuation |=
        number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static void pass_on(struct charge *charge, const struct stand_in_news *news)
{
    const struct signalfd_siginfo *info = &news->signal;
    bool is_continuation = info->ssi_signo == SIGCONT;
    pid_t sender = info->ssi_code <= SI_USER ? (pid_t)info->ssi_pid : 0;
    bool is_ours = sender == getpid() || sender == charge->stand_in->pid;
    bool was_for_group = take_copy(news);
    if (!is_ours && !charge->has_ended && sender != charge->command) {
        /* In the place of a group's leader, a command that makes its own would have stayed. */
        if (was_for_group && getpgrp() == charge->stand_in->pid &&
            getpgid(charge->command) == charge->command) {
            send_signal(charge, -charge->command, info);
        } else if (!was_for_group || (is_continuation && charge->owes_continuation)) {
            send_signal(charge, charge->command, info);
        }
    }
    if (is_continuation) {
        charge->owes_continuation = charge->copies_stop = false;
    }
}

/* Returns false once the stand-in has gone. */
static bool hear_news(struct charge *charge)
{
    struct stand_in_news news;
    ssize_t size;
    while ((size = recv(charge->stand_in->line, &news, sizeof news, MSG_DONTWAIT)) == sizeof news) {
        if (news.signal.ssi_signo) {
            pass_on(charge, &news);
        } else {
            charge->stops_to_follow--;
        }
    }
    return size < 0 && errno == EAGAIN;
}

static void report_changes(struct charge *charge)
{
    while (waitpid(charge->command, &charge->status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
        charge->is_stopped = WIFSTOPPED(charge->status);
        charge->has_ended = WIFEXITED(charge->status) || WIFSIGNALED(charge->status);
        charge->owes_report = !WIFCONTINUED(charge->status);
    }
    if (charge->owes_report && (charge->has_ended || !charge->copies_stop)) {
        charge->owes_report = false;
        charge->stops_to_follow += charge->is_stopped;
        send(charge->stand_in->line, &charge->status, sizeof charge->status, MSG_NOSIGNAL);
    }
}

static bool is_stopped(pid_t pid)
{
    char path[sizeof "/proc/-2147483648/stat"];
    char text[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    read_small_file(path, text, sizeof text);
    const char *state = strrchr(text, ')');
    return state && strncmp(state, ") T", strlen(") T")) == 0;
}

/* The stand-in is stopped, either since the command was, or by somebody who meant the command. */
static void match_stop(struct charge *charge)
{
    if (charge->stops_to_follow || charge->copies_stop) {
        if (!charge->is_stopped) {
            kill(charge->stand_in->pid, SIGCONT);
        }
    } else if (!charge->has_ended) {
        send_signal(charge, charge->command, &(struct signalfd_siginfo){.ssi_signo = SIGSTOP});
        charge->copies_stop = charge->is_stopped = true;
    }
}

static void drain(int fd)
{
    struct signalfd_siginfo room;
    while (read(fd, &room, sizeof room) > 0) {
    }
}

static void arm_waker(int waker)
{
    fcntl(waker, F_SETOWN, getpid());
    fcntl(waker, F_SETSIG, SIGCONT);
    fcntl(waker, F_SETFL, O_ASYNC | O_NONBLOCK);
}

/* One that came before the command was there has not reached it. */
static void forget_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0) {
    }
}

static void mind(struct charge *charge, int child_signals, int recorder)
{
    const struct stand_in *stand_in = charge->stand_in;
    for (;;) {
        bool was_stopped = is_stopped(stand_in->pid);
        drain(child_signals);
        drain(stand_in->waker);
        if (!hear_news(charge)) {
            break;
        }
        report_changes(charge);
        if (charge->has_ended) {
            shutdown(recorder, SHUT_RDWR);
        }
        /* Twice, so that all it said before it stopped has been heard, and still holds. */
        if (was_stopped && is_stopped(stand_in->pid)) {
            match_stop(charge);
        }
        struct pollfd polled[] = {{.fd = stand_in->line, .events = POLLIN},
                                  {.fd = child_signals, .events = POLLIN}};
        poll(polled, sizeof polled / sizeof *polled, LOOK_INTERVAL_MS);
    }
    if (!charge->has_ended) {
        kill(charge->command, SIGKILL);
        waitpid(charge->command, NULL, 0);
    }
}

/* The command shares the line to the recorder until its exec, as its gate. */
_Noreturn static void run_minder(const struct stand_in *stand_in, char **arguments, int recorder,
                                 bool sends_output_to_errors)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    int child_signals = signalfd(-1, &child_signal, SFD_NONBLOCK | SFD_CLOEXEC);
    struct charge charge = {.stand_in = stand_in, .command = child_signals < 0 ? -1 : fork()};
    if (charge.command < 0) {
        _exit(fail_with("cannot run %s: %s", arguments[0], strerror(errno)));
    }
    if (charge.command == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* for when we are killed along with the stand-in */
        become_command(stand_in, arguments, recorder, sends_output_to_errors);
    }
    forget_signals();
    arm_waker(stand_in->waker);
    prctl(PR_SET_NAME, "stand-in-minder");
    close_inherited_descriptors(-1);
    send(recorder, &charge.command, sizeof charge.command, MSG_NOSIGNAL);
    mind(&charge, child_signals, recorder);
    _exit(STATUS_DONE);
}

int minder_create(struct minder *minder, const struct stand_in *stand_in, char **arguments,
                  bool sends_output_to_errors)
{
    int line[2];
    minder->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) == 0 ? fork() : -1;
    if (minder->pid < 0) {
        return fail_with("cannot run %s: %s", arguments[0], strerror(errno));
    }
    if (minder->pid == 0) {
        close(line[0]);
        run_minder(stand_in, arguments, line[1], sends_output_to_errors);
    }
    close(line[1]);
    close(stand_in->line);
    close(stand_in->waker);
    minder->line = line[0];
    setsid();
    ssize_t size = recv(minder->line, &minder->command, sizeof minder->command, MSG_WAITALL);
    return size == sizeof minder->command ? STATUS_DONE : minder_finish(minder);
}

void minder_release(const struct minder *minder, int log_fd)
{
    close_inherited_descriptors(log_fd);
    send(minder->line, "", 1, MSG_NOSIGNAL);
}

bool minder_has_command(const struct minder *minder)
{
    return poll(&(struct pollfd){.fd = minder->line, .events = POLLIN}, 1, 0) <= 0;
}

int minder_finish(const struct minder *minder)
{
    close(minder->line);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(minder->pid, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED_STATUS + WTERMSIG(status);
}
