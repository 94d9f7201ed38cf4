/* What ./heap profiles:
 *
 *     allocate pairs THREADS   prints the CPU time of a malloc with its free
 *     allocate hold GIGABYTES  keeps that much, untouched, and prints its resident memory
 *     allocate sites           keeps known amounts, in blocks of three sizes */
#include "base/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { BATCHES = 60, PAIRS = 200000, KEPT = 64, MOST_THREADS = 64 };

static void *volatile sink;

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* The median batch, since on a busy machine some are slowed by others' use of the caches. */
static void *time_pairs(void *result)
{
    void *kept[KEPT] = {0};
    double times[BATCHES];
    for (size_t batch = 0; batch < BATCHES; batch++) {
        uint64_t start_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        for (size_t i = 0; i < PAIRS; i++) {
            free(kept[i % KEPT]);
            kept[i % KEPT] = malloc(16 + 16 * (i % 7));
        }
        times[batch] = (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns) / PAIRS;
    }
    for (size_t i = 0; i < KEPT; i++) {
        free(kept[i]);
    }
    qsort(times, BATCHES, sizeof *times, by_value);
    *(double *)result = times[BATCHES / 2];
    return NULL;
}

static void run_pairs(long count)
{
    pthread_t threads[MOST_THREADS];
    double results[MOST_THREADS];
    double sum = 0;
    for (long i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, time_pairs, &results[i]);
    }
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum += results[i];
    }
    printf("pair_ns %.3f\n", sum / (double)count);
}

#define SITE(name)                                                                                 \
    __attribute__((noinline)) static void name(long count, size_t size)                            \
    {                                                                                              \
        for (long i = 0; i < count; i++) {                                                         \
            sink = malloc(size);                                                                   \
        }                                                                                          \
        sink = #name;                                                                              \
    }
SITE(small_site)
SITE(medium_site)
SITE(large_site)

int main(int count, char **arguments)
{
    long number = count > 2 ? strtol(arguments[2], NULL, 10) : 0;
    if (count == 3 && strcmp(arguments[1], "pairs") == 0 && number <= MOST_THREADS) {
        run_pairs(number);
    } else if (count == 3 && strcmp(arguments[1], "hold") == 0) {
        for (long i = 0; i < 100 * number; i++) { /* at 2 GB a second */
            large_site(20, 500000);
            nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
        }
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("resident_kib %ld\n", usage.ru_maxrss);
    } else if (count == 2 && strcmp(arguments[1], "sites") == 0) {
        for (int i = 0; i < 100; i++) {
            small_site(1000, 500);
            medium_site(10, 100000);
            large_site(1, 1000000);
        }
    } else {
        return 2;
    }
    return 0;
}
