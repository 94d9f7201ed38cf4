/* Sleeps on a signalfd for SIGURG and is woken by another process, as PostgreSQL's latches are.
 * Exposes: wake-ups that go to a profiler's handler instead. */
#include "host.h"
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

KEEP void hot_wakeups_by_urg(void)
{
    SPIN(1000000);
}

int main(int argc, char **argv)
{
    double end = now() + duration(argc, argv);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    int wakeups = signalfd(-1, &set, SFD_NONBLOCK), requests[2];
    CHECK(wakeups >= 0 && pipe(requests) == 0);

    pid_t waker = fork();
    if (waker == 0) {
        close(requests[1]);
        for (char byte; read(requests[0], &byte, 1) == 1;) {
            kill(getppid(), SIGURG);
        }
        _exit(0);
    }
    int count = 0;
    for (; now() < end; count++) {
        struct signalfd_siginfo info;
        CHECK(write(requests[1], "", 1) == 1);
        hot_wakeups_by_urg();
        if (poll(&(struct pollfd){.fd = wakeups, .events = POLLIN}, 1, 20000) != 1) {
            fail("wake-up %d was lost", count);
        }
        CHECK(read(wakeups, &info, sizeof info) == sizeof info);
        if ((pid_t)info.ssi_pid != waker) {
            fail("wake-up %d came from nobody", count);
        }
    }
    close(requests[1]);
    CHECK(waitpid(waker, NULL, 0) == waker);
    printf("ok %d wake-ups\n", count);
    return 0;
}
