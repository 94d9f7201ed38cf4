/*
 * prof record becomes the command, so nothing of it is left to act at the end. A watcher does that.
 * The command must not notice it: it is a grandchild whose parent has gone, so no wait finds it; it
 * has a session of its own, so the command's signals miss it; and of the command's descriptors it
 * keeps only standard error, where it prints the page's address.
 */
#include "cli/record_view.h"

#include "base/recent_calls.h"
#include "cli/record_leftovers.h"
#include "command/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The watcher reads a byte from it for "cancel". An exec closes it. */
static int cancel_fd = -1;

__attribute__((noreturn)) static void watch(int process_fd, int orders_fd, const char *log)
{
    enum { PROCESS_FD = STDERR_FILENO + 1 };
    char order;
    if (TEMP_FAILURE_RETRY(read(orders_fd, &order, 1)) != 0) {
        _exit(STATUS_DONE);
    }
    dup2(process_fd, PROCESS_FD);
    syscall(SYS_close_range, PROCESS_FD + 1, ~0U, 0);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        dup2(nothing, STDOUT_FILENO);
    }
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = PROCESS_FD, .events = POLLIN}, 1, -1));
    close(PROCESS_FD);
    execl("/proc/self/exe", "prof", "view", "--", log, NULL);
    _exit(fail_with("cannot run prof view: %s", strerror(errno)));
}

/* Returns 0 or an errno. */
static int start_watcher(int process_fd, const int orders[2], const char *log)
{
    sigset_t pending;
    sigpending(&pending);
    pid_t child = fork();
    if (child == 0) {
        close(orders[1]);
        setsid();
        pid_t watcher = fork();
        if (watcher == 0) {
            watch(process_fd, orders[0], log);
        }
        _exit(watcher < 0 ? errno : 0);
    }
    if (child < 0) {
        return errno;
    }
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    forget_child_signal(&pending);
    return WEXITSTATUS(status);
}

int view_at_exit(const char *log)
{
    int adopts_orphans = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans);
    if (getpid() == 1 || adopts_orphans) {
        return fail_with("--view does not work in a process that adopts orphans, such as the first "
                         "of a container; run prof view afterwards");
    }
    int orders[2] = {-1, -1};
    int process_fd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    int error = process_fd < 0 || pipe2(orders, O_CLOEXEC) != 0 ? errno : 0;
    if (error == 0) {
        error = start_watcher(process_fd, orders, log);
        close(process_fd);
        close(orders[0]);
        cancel_fd = error == 0 ? orders[1] : -1;
    }
    return error == 0 ? STATUS_DONE
                      : fail_with("--view cannot watch for the command's end: %s", strerror(error));
}

void view_at_exit_cancel(void)
{
    if (cancel_fd >= 0 && write(cancel_fd, "", 1) != 1) {
        warn_user("cannot call off the view: %s", strerror(errno));
    }
}
