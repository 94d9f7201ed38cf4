/* Relies on getting the lowest free descriptor, while another thread starts and ends recordings
 * and threads. Exposes: files that the library opens on the host's threads. */
#include "host.h"
#include <fcntl.h>
#include <prof/prof.h>
#include <signal.h>

static int null;
static _Atomic int is_done;

static void *join_in(void *options)
{
    CHECK(prof_enable(null, options) == 0);
    SPIN(20000);
    usleep(100);
    CHECK(prof_disable(null) == 0);
    return NULL;
}

static void *cycle(void *unused)
{
    sigset_t sampling;
    sigemptyset(&sampling);
    sigaddset(&sampling, prof_signal());
    for (int round = 0; round < 300; round++) {
        struct prof_options options = PROF_OPTIONS_INIT;
        options.flags = round % 3 == 0   ? PROF_WALL | PROF_THIS_THREAD
                        : round % 3 == 1 ? PROF_WALL
                                         : 0;
        CHECK(prof_enable(null, &options) == 0);
        join_thread(start_thread(join_in, (intptr_t)&options, 0));
        if (round % 50 == 2) { /* so that time goes missing, and is looked for */
            pthread_sigmask(SIG_BLOCK, &sampling, NULL);
            SPIN_CPU(0.03);
        }
        CHECK(prof_disable(null) == 0);
        pthread_sigmask(SIG_UNBLOCK, &sampling, NULL);
    }
    is_done = 1;
    return unused;
}

int main(void)
{
    null = open("/dev/null", O_WRONLY);
    CHECK(prof_enable(null, NULL) == 0 && prof_disable(null) == 0);
    int lowest = dup(null);
    close(lowest);
    int others = 0;
    pthread_t thread = start_thread(cycle, 0, 0);
    while (!is_done) {
        int got = dup(null);
        others += got != lowest;
        close(got);
    }
    join_thread(thread);
    if (others) {
        fail("%d times the lowest number was taken", others);
    }
    puts("ok ");
    return 0;
}
