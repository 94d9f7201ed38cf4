/* Works with every signal blocked, and lets them in only while it waits in ppoll.
 * Exposes: time from before the wait that is charged to the wait. */
#include "host.h"
#include <poll.h>
#include <signal.h>

KEEP void hot_masked_event_loop(void)
{
    SPIN(20000000);
}

int main(int argc, char **argv)
{
    double deadline = now() + duration(argc, argv);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, &before) == 0);
    long rounds = 0;
    for (; now() < deadline; rounds++) {
        hot_masked_event_loop();
        CHECK(ppoll(NULL, 0, &(struct timespec){0, 1000}, &before) == 0 || errno == EINTR);
    }
    printf("ok %ld rounds\n", rounds);
    return 0;
}
