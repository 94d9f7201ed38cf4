/* Installs its own SIGPROF handler and a 100 Hz ITIMER_PROF, and counts the ticks.
 * Exposes: competition for SIGPROF and its timer, seen as missing or extra ticks. */
#include "host.h"
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

enum { HZ = 100 };

static atomic_int ticks;

static void on_tick(int number)
{
    (void)number;
    ticks++;
}

/* Timed by the wall clock: polling the CPU clock on a busy machine skews the kernel's tick counts.
 */
KEEP void hot_own_sigprof(double seconds)
{
    SPIN_UNTIL(now() + seconds);
}

int main(int argc, char **argv)
{
    double seconds = duration(argc, argv);
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    struct timeval period = {.tv_usec = 1000000 / HZ};
    sigemptyset(&action.sa_mask);
    CHECK(sigaction(SIGPROF, &action, NULL) == 0);
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL) == 0);
    double start = thread_cpu();
    hot_own_sigprof(seconds);
    double expected = (thread_cpu() - start) * HZ;
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL) == 0);

    int got = ticks;
    if (got < 0.7 * expected - 2 || got > 1.3 * expected + 2) {
        fail("%d ticks, expected about %.0f", got, expected);
    }
    CHECK(sigaction(SIGPROF, NULL, &action) == 0);
    if (action.sa_handler != on_tick) {
        fail("the SIGPROF handler was replaced");
    }
    printf("ok %d ticks, expected about %.0f\n", got, expected);
    return 0;
}
