/* Sets every signal back to its default action, as daemons and job runners do when they start.
 * Exposes: timers that stay dead once their signal has been ignored. */
#include "host.h"
#include <signal.h>

KEEP void before_reset(void)
{
    SPIN_CPU(0.02);
}

/* Until a linked library has had the CPU, and has noticed. */
KEEP void until_handled_again(void)
{
    extern const int host_is_linked __attribute__((weak));
    struct sigaction action = {0};
    while (&host_is_linked && sigaction(SIGURG, NULL, &action) == 0 &&
           action.sa_handler == SIG_DFL) {
        SPIN_CPU(0.005);
    }
}

KEEP void hot_reset_signals(double seconds)
{
    SPIN_CPU(seconds);
}

int main(int argc, char **argv)
{
    before_reset();
    for (int number = 1; number <= SIGSYS; number++) {
        __sysv_signal(number, SIG_DFL); /* what signal() is in strict C11 */
    }
    until_handled_again();
    hot_reset_signals(duration(argc, argv) / 2);
    puts("ok ");
    return 0;
}
