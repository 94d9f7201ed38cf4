/* Labels follow a request from the thread that accepts it to the pool that serves it.
 * Then try: prof report --by label:route prof.log */
#include <prof/prof.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { REQUESTS = 1000, WORKERS = 2 };

static struct request {
    unsigned long cost;
    prof_context *context;
} requests[REQUESTS];

static atomic_int next_request;

static void accept_request(struct request *request, int number)
{
    char id[16];
    snprintf(id, sizeof id, "%d", number);
    prof_label_set("request", id);
    prof_label_set("route", number % 2 ? "/search" : "/login");
    prof_context_copy(&request->context);
    request->cost = number % 2 ? 900000 : 300000;
}

static void serve(const struct request *request)
{
    volatile unsigned long sink = 0;
    for (unsigned long i = 0; i < request->cost; i++) {
        sink = sink * 31 + i;
    }
}

static void *work(void *unused)
{
    for (int number = next_request++; number < REQUESTS; number = next_request++) {
        prof_context *own = prof_context_switch(requests[number].context);
        serve(&requests[number]);
        prof_context_switch(own);
        prof_context_free(requests[number].context);
    }
    return unused;
}

int main(int argc, char **argv)
{
    for (int number = 0; number < REQUESTS; number++) {
        accept_request(&requests[number], number);
    }
    prof_label_set("request", NULL);
    prof_label_set("route", NULL);

    int log = open(argc > 1 ? argv[1] : "prof.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (prof_enable(log, NULL) < 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        pthread_create(&workers[i], NULL, work, NULL);
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i], NULL);
    }
    return prof_disable(log) < 0;
}
