/* Blocks one thread in each of many calls, and records them. It is built in several ways.
 *
 * Usage: blocking LOG */
#include <prof/prof.h>

#include <alloca.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) void /* not static, or it might be cloned */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static int silent[2];
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static atomic_int started;
static volatile size_t grown_size = 2000;

STEP in_read(void)
{
    char byte;
    KEEP(read(silent[0], &byte, 1));
}

STEP in_recv(void)
{
    char byte;
    recv(silent[0], &byte, 1, 0);
}

STEP in_sleep(void)
{
    sleep(1000);
}

STEP in_pause(void)
{
    pause();
}

STEP in_poll(void)
{
    poll(NULL, 0, -1);
}

STEP in_select(void)
{
    select(0, NULL, NULL, NULL, NULL);
}

STEP in_epoll(void)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
}

STEP in_mutex(void)
{
    pthread_mutex_lock(&held);
}

STEP in_condition(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    while (pthread_cond_wait(&never, &lock) == 0) {
    }
}

STEP in_semaphore(void)
{
    sem_t empty;
    sem_init(&empty, 0, 0);
    sem_wait(&empty);
}

/* Leaves a chain of frames below the caller, which leads to the root as well as the true one does.
 */
STEP decoy(int depth)
{
    if (depth) {
        decoy(depth - 1);
    }
    KEEP(&depth);
}

STEP in_large_frame(void)
{
    char untouched[3000];
    KEEP(untouched);
    pause();
}

STEP in_grown_frame(void)
{
    KEEP(alloca(grown_size));
    pause();
}

STEP before_grown_frame(void)
{
    decoy(100);
    in_grown_frame();
}

STEP middle(void (*block)(void))
{
    decoy(100);
    started++;
    block();
}

static void *run(void *block)
{
    middle(*(void (**)(void))block);
    return NULL;
}

int main(int argc, char **argv)
{
    static void (*calls[])(void) = {in_read,      in_recv,      in_sleep,       in_pause,
                                    in_poll,      in_select,    in_epoll,       in_mutex,
                                    in_condition, in_semaphore, in_large_frame, before_grown_frame};
    int count = sizeof calls / sizeof *calls;
    if (argc != 2 || socketpair(AF_UNIX, SOCK_STREAM, 0, silent) != 0) {
        return 2;
    }
    pthread_mutex_lock(&held);
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run, &calls[i]);
    }
    while (started < count) {
        usleep(1000);
    }
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL;
    int log = creat(argv[1], 0644);
    int result = prof_enable(log, &options);
    for (int i = 0; result == 0 && i < 5; i++) {
        usleep(50000);
        result = prof_flush(); /* which waits for the collector, however busy the machine is */
    }
    if (result != 0 || prof_disable(log) != 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    return 0;
}
