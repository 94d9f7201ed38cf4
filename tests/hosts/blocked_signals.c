/* Blocks every signal in every thread and leaves one thread to sigwait() on the full set.
 * Exposes: sampling signals that reach the host's sigwait(), and workers that go unsampled. */
#include "host.h"
#include <semaphore.h>
#include <signal.h>

static double deadline;
static sigset_t all;
static sem_t received;
static int pings, strays, last_stray;

KEEP void hot_blocked_signals(double until)
{
    SPIN_UNTIL(until);
}

static void *worker(void *unused)
{
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    hot_blocked_signals(deadline);
    return unused;
}

static void *waiter(void *unused)
{
    for (;;) {
        int number;
        CHECK(sigwait(&all, &number) == 0);
        if (number == SIGTERM) {
            return unused;
        }
        if (number == SIGUSR1) {
            pings++;
            CHECK(sem_post(&received) == 0);
            hot_blocked_signals(now() + 0.002); /* so that the waiter's CPU clock runs too */
        } else {
            strays++;
            last_stray = number;
        }
    }
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    CHECK(sem_init(&received, 0, 0) == 0);
    pthread_t waiting = start_thread(waiter, 0, 0);
    pthread_t workers[] = {start_thread(worker, 0, 0), start_thread(worker, 0, 0)};

    int sent = 0;
    for (; now() < deadline; sent++) {
        CHECK(kill(getpid(), SIGUSR1) == 0);
        CHECK(sem_wait(&received) == 0);
        hot_blocked_signals(now() + 0.02);
    }
    for (int i = 0; i < COUNT(workers); i++) {
        join_thread(workers[i]);
    }
    CHECK(kill(getpid(), SIGTERM) == 0);
    join_thread(waiting);

    if (strays) {
        fail("sigwait returned %d signals that this program did not send, last %d", strays,
             last_stray);
    }
    CHECK(pings == sent);
    printf("ok %d signals sent and received\n", sent);
    return 0;
}
