/* Children fork in a loop until a signal, whose handler calls _exit, lands wherever it may.
 * Exposes: exit hooks that wait for a lock which the interrupted code holds. */
#include "host.h"
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

KEEP void hot_exit_in_handler(void)
{
    SPIN(300000);
}

static void leave(int number)
{
    (void)number;
    _exit(0);
}

static void fork_until_signalled(long microseconds)
{
    signal(SIGALRM, leave);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL) == 0);
    for (;;) {
        hot_exit_in_handler();
        if (fork() == 0) {
            _exit(0);
        }
    }
}

int main(int argc, char **argv)
{
    double deadline = now() + duration(argc, argv);
    int channel[2];
    CHECK(pipe(channel) == 0);
    long rounds = 0;
    for (; now() < deadline; rounds++) {
        pid_t child = fork();
        if (child == 0) {
            fork_until_signalled(3000 + rounds * 997 % 5000);
        }
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        for (int i = 0; i < 20; i++) {
            hot_exit_in_handler();
        }
    }
    close(channel[1]);
    CHECK(read(channel[0], &(char){0}, 1) == 0); /* the last grandchild has ended */
    printf("ok %ld children\n", rounds);
    return 0;
}
