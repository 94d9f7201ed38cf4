/* Greets from a second thread, and exits with 7. It is built in each way that cannot be sampled. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *greet(void *unused)
{
    const char *preloaded = getenv("SHOW_PRELOAD") ? getenv("LD_PRELOAD") : NULL;
    printf("hello%s\n", preloaded ? preloaded : "");
    return unused;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, greet, NULL) || pthread_join(thread, NULL) ? 1 : 7;
}
