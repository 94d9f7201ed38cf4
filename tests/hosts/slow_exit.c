/* Threads work, and then linger in a destructor that runs after all others.
 * Exposes: a thread that is found again after its end, and then counts twice. */
#include "host.h"

enum { THREADS = 4 };

static pthread_key_t key;
static double seconds;

KEEP void hot_slow_exit(double length)
{
    SPIN_CPU(length);
}

static void linger(void *value)
{
    if (value == &key) {
        pthread_setspecific(key, &seconds); /* for another round of destructors */
    } else {
        usleep(300000);
    }
}

static void *work(void *unused)
{
    pthread_setspecific(key, &key);
    hot_slow_exit(seconds / THREADS);
    return unused;
}

int main(int argc, char **argv)
{
    seconds = duration(argc, argv);
    CHECK(pthread_key_create(&key, linger) == 0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        threads[i] = start_thread(work, 0, 0);
    }
    for (int i = 0; i < THREADS; i++) {
        join_thread(threads[i]);
    }
    puts("ok ");
    return 0;
}
