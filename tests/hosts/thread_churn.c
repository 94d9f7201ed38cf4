/* Starts 2000 threads for each second asked for, four at a time; each burns about 1 ms and ends.
 * Exposes: races at thread start and exit, per-thread leaks, and short threads that go unsampled.
 */
#include "host.h"
#include <stdatomic.h>

static atomic_long nanoseconds;

KEEP void hot_thread_churn(void)
{
    SPIN_CPU(0.001);
}

static void *worker(void *number)
{
    double start = thread_cpu();
    hot_thread_churn();
    nanoseconds += (long)((thread_cpu() - start) * 1e9);
    if ((intptr_t)number % 2) {
        pthread_exit(number);
    }
    return number;
}

int main(int argc, char **argv)
{
    enum { LIVE = 4 };
    pthread_t threads[LIVE];
    long total = (long)(2000 * duration(argc, argv));
    if (total < LIVE) {
        total = LIVE;
    }
    for (long i = 0; i < total + LIVE; i++) {
        if (i >= LIVE) {
            CHECK(join_thread(threads[i % LIVE]) == i - LIVE);
        }
        if (i < total) {
            threads[i % LIVE] = start_thread(worker, i, 0);
        }
    }
    printf("truth hot_thread_churn %.4f\n", (double)nanoseconds * 1e-9);
    printf("ok %ld threads\n", total);
    return 0;
}
