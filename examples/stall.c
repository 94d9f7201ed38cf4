/* A job that stalls now and then, and a way to catch it in the act:
 *
 *     ./stall &
 *     prof top $!                     press 3 for the threads
 *     prof report --stalls 500ms stall.log
 *
 * Workers look prices up in a table that a mutex guards. Every so often the refresher fetches new
 * prices from a slow source, and makes the mistake of holding the mutex meanwhile.
 *
 * Usage: stall [SECONDS [LOG]] */
#define _GNU_SOURCE
#include <prof/prof.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Keeps each step a function of its own, as it would be in a larger program. */
#define STEP __attribute__((noinline)) static

enum {
    WORKERS = 2,
    PRICES = 1024,
    DEFAULT_SECONDS = 60,
    FETCH_MS = 2000,
};

static pthread_mutex_t prices_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned prices[PRICES];
static atomic_bool is_done;
static atomic_uint orders;

static void sleep_ms(long ms)
{
    struct timespec time = {ms / 1000, ms % 1000 * 1000000};
    nanosleep(&time, NULL);
}

STEP unsigned look_up_price(unsigned item)
{
    pthread_mutex_lock(&prices_lock);
    unsigned price = prices[item % PRICES];
    pthread_mutex_unlock(&prices_lock);
    return price;
}

STEP unsigned compute_total(unsigned price)
{
    for (unsigned i = 0; i < 1000000; i++) {
        price = (price ^ price >> 7) * 31 + i;
    }
    return price;
}

STEP unsigned handle_order(unsigned item)
{
    PROF_REGION("order");
    return compute_total(look_up_price(item));
}

static void *run_worker(void *name)
{
    pthread_setname_np(pthread_self(), name);
    prof_label_set("queue", name);
    for (unsigned item = 0; !is_done; orders++) {
        item = handle_order(item);
        sleep_ms(5);
    }
    return NULL;
}

STEP unsigned fetch_prices(unsigned *seed)
{
    sleep_ms(FETCH_MS);
    return (unsigned)rand_r(seed);
}

STEP void refresh_prices(unsigned *seed)
{
    PROF_REGION("refresh");
    pthread_mutex_lock(&prices_lock);
    unsigned base = fetch_prices(seed);
    for (unsigned i = 0; i < PRICES; i++) {
        prices[i] = base + i;
    }
    pthread_mutex_unlock(&prices_lock);
}

static void *run_refresher(void *name)
{
    pthread_setname_np(pthread_self(), name);
    unsigned seed = (unsigned)getpid();
    for (int ticks_left = 5; !is_done; ticks_left--) {
        sleep_ms(100);
        if (ticks_left == 0) {
            refresh_prices(&seed);
            ticks_left = 20 + rand_r(&seed) % 40;
        }
    }
    return NULL;
}

static void run_job(long seconds)
{
    static char names[WORKERS + 1][16] = {"refresher", "worker-1", "worker-2"};
    pthread_t threads[WORKERS + 1];
    for (int i = 0; i <= WORKERS; i++) {
        if (pthread_create(&threads[i], NULL, i ? run_worker : run_refresher, names[i]) != 0) {
            fputs("stall: cannot start a thread\n", stderr);
            exit(1);
        }
    }
    for (long tick = 0; tick < seconds * 10; tick++) {
        sleep_ms(100);
    }
    is_done = true;
    for (int i = 0; i <= WORKERS; i++) {
        pthread_join(threads[i], NULL);
    }
}

int main(int argc, char **argv)
{
    long seconds = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_SECONDS;
    const char *path = argc > 2 ? argv[2] : "stall.log";
    int log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (log < 0) {
        perror(path);
        return 1;
    }
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL;
    prof_recording *listening;
    if (prof_listen(NULL, NULL, &listening) != 0 || prof_enable(log, &options) != 0) {
        fprintf(stderr, "stall: %s\n", prof_last_error());
        return 1;
    }
    printf("Watch it with:  prof top %d\n", getpid());
    fflush(stdout);

    run_job(seconds);

    if (prof_stop(listening) != 0 || prof_disable(log) != 0) {
        fprintf(stderr, "stall: %s\n", prof_last_error());
        return 1;
    }
    printf("%u orders. See the stalls with:  prof report --stalls 500ms %s\n", orders, path);
    return close(log) != 0;
}
