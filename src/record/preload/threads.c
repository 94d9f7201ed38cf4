/* Has each new thread start its own timer, so that even the shortest is sampled. */
#include "base/memory.h"
#include "preload/activation.h"
#include "preload/interpose.h"
#include "preload/signals.h"
#include "recorder/lifecycle.h"

#include <pthread.h>

INTERPOSE(pthread_create);

struct thread_start {
    void *(*run)(void *);
    void *argument;
    bool signal_seems_blocked;
};

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t end_key;
static bool has_key;

static void on_thread_end(void *unused)
{
    (void)unused;
    lifecycle_thread_ends();
}

static void create_key(void)
{
    has_key = pthread_key_create(&end_key, on_thread_end) == 0;
}

/* Not from malloc: the first free in a thread would make glibc set up an arena for it. */
static struct thread_start *new_start(void)
{
    struct host_call call;
    host_call_begin(&call);
    struct thread_start *start = memory_alloc(sizeof *start);
    host_call_end(&call);
    return start;
}

static void free_start(struct thread_start *start)
{
    struct host_call call;
    host_call_begin(&call);
    memory_free(start, sizeof *start);
    host_call_end(&call);
}

static void *start_thread(void *argument)
{
    struct thread_start start = *(struct thread_start *)argument;
    free_start(argument);
    signals_inherit(start.signal_seems_blocked);
    if (has_key) {
        pthread_setspecific(end_key, &end_key);
    }
    lifecycle_thread_begins();
    return start.run(start.argument); /* a tail call, so this frame is in no stack */
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    struct thread_start *start =
        activation_applies() && lifecycle_is_own_process() ? new_start() : NULL;
    if (!start) {
        return next_pthread_create()(thread, attributes, run, argument);
    }
    pthread_once(&key_once, create_key);
    *start = (struct thread_start){run, argument, signals_seem_blocked()};
    int error = next_pthread_create()(thread, attributes, start_thread, start);
    if (error) {
        free_start(start);
    }
    return error;
}
