/* A host that listens, and is stuck in the way that its first argument says until SIGTERM.
 *
 * Usage: patient healthy|deadlock|spin|odd-names SOCKET|auto [LOG] */
#include <prof/prof.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) void /* not static, or it might be cloned */

enum { LONGEST_LIFE_SECONDS = 120 };

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

#define DEFINE_COMPUTATION(name)                                                                   \
    STEP name(unsigned steps)                                                                      \
    {                                                                                              \
        for (uint64_t value = 3; steps; steps--) {                                                 \
            value *= value;                                                                        \
            __asm__ volatile("" : "+r"(value) : "r"(#name));                                       \
        }                                                                                          \
    }

DEFINE_COMPUTATION(heavy_part)
DEFINE_COMPUTATION(a_light_part)
DEFINE_COMPUTATION(side_job)

STEP do_request(void)
{
    heavy_part(6000000);
    a_light_part(1500000);
}

static void *serve_requests(void *unused)
{
    prof_label_set("route", "/cart");
    for (;;) {
        PROF_REGION("request");
        do_request();
        usleep(10000);
    }
    return unused;
}

static void *do_side_jobs(void *unused)
{
    for (;;) {
        side_job(1500000);
        usleep(20000);
    }
    return unused;
}

STEP take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(second);
}

static void *lock_upwards(void *unused)
{
    take_both(&locks[0], &locks[1]);
    return unused;
}

static void *lock_downwards(void *unused)
{
    take_both(&locks[1], &locks[0]);
    return unused;
}

static void *join_the_queue(void *unused)
{
    while (pthread_mutex_trylock(&locks[0]) == 0) {
        pthread_mutex_unlock(&locks[0]);
        usleep(1000);
    }
    pthread_mutex_lock(&locks[0]);
    return unused;
}

STEP poll_for_ever(void)
{
    for (struct timespec now = {0}; now.tv_sec >= 0;) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        a_light_part(20);
    }
}

static void *spin(void *unused)
{
    PROF_REGION("handshake");
    poll_for_ever();
    return unused;
}

static void *wait_in_odd_region(void *unused)
{
    PROF_REGION("\033]0;x\a\xe6\x97\xa5\xe6\x9c\xac\xff\n");
    pause();
    return unused;
}

static void start(const char *name, void *(*run)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) != 0) {
        exit(1);
    }
    pthread_setname_np(thread, name);
}

static void fall_ill(const char *illness)
{
    if (strcmp(illness, "deadlock") == 0) {
        pthread_barrier_init(&both_hold_one, NULL, 2);
        start("upwards", lock_upwards);
        start("downwards", lock_downwards);
        start("bystander", join_the_queue);
    } else if (strcmp(illness, "spin") == 0) {
        start("spinner", spin);
    } else if (strcmp(illness, "odd-names") == 0) {
        start("\033[2J%s\r", wait_in_odd_region);
    } else {
        start("server", serve_requests);
        start("helper", do_side_jobs);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        return 2;
    }
    alarm(LONGEST_LIFE_SECONDS);
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &ending, NULL);

    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL;
    int result = argc > 3 ? prof_enable(creat(argv[3], 0644), &options) : 0;
    fall_ill(argv[1]);
    prof_recording *listening;
    if (result != 0 ||
        prof_listen(strcmp(argv[2], "auto") ? argv[2] : NULL, NULL, &listening) != 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    puts("ready");
    fflush(stdout);
    int number;
    return sigwait(&ending, &number);
}
