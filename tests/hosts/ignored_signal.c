/* Is sent SIGURG, which it ignores by default, while it waits; and changes its user meanwhile.
 * Exposes: EINTR from a handler that the program never installed, and a setuid that never ends. */
#include "host.h"
#include <poll.h>
#include <signal.h>

static _Atomic int is_done;

KEEP void hot_ignored_signal(void)
{
    SPIN(3000000);
}

static void *pester(void *target)
{
    while (!is_done) {
        CHECK(pthread_kill((pthread_t)target, SIGURG) == 0);
        hot_ignored_signal();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread = start_thread(pester, (intptr_t)pthread_self(), 0);
    int rounds = 0;
    for (double end = now() + duration(argc, argv); now() < end || rounds < 20; rounds++) {
        CHECK(poll(NULL, 0, 5) == 0);
        CHECK(setuid(getuid()) == 0);
    }
    is_done = 1;
    join_thread(thread);
    printf("ok %d rounds\n", rounds);
    return 0;
}
