/* Threads alternate CPU bursts with short waits in calls that SA_RESTART never restarts.
 * Exposes: sampling signals that make those calls fail with EINTR. */
#include "host.h"
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/select.h>

enum { WAIT_NS = 100000 };

static double deadline;
static int epoll_fd;
static sem_t never_posted;

static int by_nanosleep(void)
{
    return nanosleep(&(struct timespec){.tv_nsec = WAIT_NS}, NULL);
}
static int by_poll(void)
{
    return poll(NULL, 0, 1);
}
static int by_epoll(void)
{
    return epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, 1);
}
static int by_select(void)
{
    return select(0, NULL, NULL, NULL, &(struct timeval){0, WAIT_NS / 1000});
}

static int by_semaphore(void)
{
    struct timespec limit;
    CHECK(clock_gettime(CLOCK_REALTIME, &limit) == 0);
    limit.tv_nsec += WAIT_NS;
    limit.tv_sec += limit.tv_nsec / 1000000000;
    limit.tv_nsec %= 1000000000;
    CHECK(sem_timedwait(&never_posted, &limit) == -1);
    return errno == ETIMEDOUT ? 0 : -1;
}

static struct call {
    const char *name;
    int (*wait)(void);
    atomic_int interrupted;
} calls[] = {
    {"nanosleep", by_nanosleep, 0},     {"poll", by_poll, 0},
    {"epoll_wait", by_epoll, 0},        {"select", by_select, 0},
    {"sem_timedwait", by_semaphore, 0},
};

KEEP void hot_no_eintr(uint64_t steps)
{
    SPIN(steps);
}

static void *worker(void *index)
{
    uint64_t random = 0x9e3779b97f4a7c15 + (uintptr_t)index;
    intptr_t waits = 0;
    for (; now() < deadline; waits++) {
        struct call *call = &calls[waits % COUNT(calls)];
        hot_no_eintr(next_random(&random) % 300000);
        if (call->wait() == 0) {
            continue;
        }
        if (errno != EINTR) {
            fail("%s: %s", call->name, strerror(errno));
        }
        call->interrupted++;
    }
    return (void *)waits;
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    CHECK((epoll_fd = epoll_create1(0)) >= 0);
    CHECK(sem_init(&never_posted, 0, 0) == 0);
    pthread_t threads[5];
    for (int i = 0; i < COUNT(threads); i++) {
        threads[i] = start_thread(worker, i + 1, 0);
    }
    long waits = (intptr_t)worker(NULL);
    for (int i = 0; i < COUNT(threads); i++) {
        waits += join_thread(threads[i]);
    }

    int interrupted = 0;
    for (int i = 0; i < COUNT(calls); i++) {
        printf("eintr %s %d\n", calls[i].name, (int)calls[i].interrupted);
        interrupted += calls[i].interrupted;
    }
    if (interrupted) {
        fail("%d of %ld waits ended with EINTR", interrupted, waits);
    }
    printf("ok %ld waits\n", waits);
    return 0;
}
