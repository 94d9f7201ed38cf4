/* Resets every signal as daemons do, then handles SIGURG itself and sends some to itself.
 * Exposes: signals of the host's that go missing, and sampling that stops without a word. */
#include "host.h"
#include <signal.h>

static volatile sig_atomic_t received;

static void on_urgent(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)context;
    received += info->si_code == SI_TKILL;
}

KEEP void hot_own_sigurg(double until)
{
    SPIN_UNTIL(until);
}

int main(int argc, char **argv)
{
    double seconds = duration(argc, argv);
    for (int number = 1; number < SIGSYS; number++) {
        signal(number, SIG_DFL);
    }
    hot_own_sigurg(now() + seconds / 2);

    struct sigaction action = {.sa_sigaction = on_urgent, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGURG, &action, NULL) == 0);
    int sent = 0;
    for (double deadline = now() + seconds / 2; now() < deadline; sent++) {
        CHECK(raise(SIGURG) == 0);
        hot_own_sigurg(now() + 0.01);
    }
    CHECK(sigaction(SIGURG, NULL, &action) == 0 && action.sa_sigaction == on_urgent);
    if (received != sent) {
        fail("%d of %d signals arrived", (int)received, sent);
    }
    printf("ok %d signals\n", sent);
    return 0;
}
