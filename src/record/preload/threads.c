/* Has each new thread start its own timer, so that even the shortest is sampled. */
#include "api/lifecycle.h"
#include "base/memory.h"
#include "preload/activation.h"
#include "preload/interpose.h"
#include "preload/public_signal.h"
#include "preload/signal_stacks.h"
#include "sampler/cold_state.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>

INTERPOSE(pthread_create);
INTERPOSE(thrd_create);

struct thread_start {
    void *(*run_posix)(void *);
    thrd_start_t run_c11;
    void *argument;
    struct thread_stack signal_stack;
};

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t end_key;
static bool has_key;

static void on_thread_end(void *unused)
{
    (void)unused;
    if (activation_applies()) {
        lifecycle_thread_ends();
        signal_stack_remove();
    }
}

static void create_key(void)
{
    has_key = pthread_key_create(&end_key, on_thread_end) == 0;
}

/* Not from malloc: the first free in a thread would make glibc set up an arena for it. NULL if the
 * thread is to start as it would without us. */
static struct thread_start *new_start(struct thread_start wanted, const pthread_attr_t *attributes)
{
    if (!activation_applies() || !lifecycle_is_own_process()) {
        return NULL;
    }
    cold_state_finish();
    struct host_call call;
    host_call_begin(&call);
    pthread_once(&key_once, create_key);
    struct thread_start *start = has_key ? memory_alloc(sizeof *start) : NULL;
    if (start) {
        *start = wanted;
        start->signal_stack = signal_stack_create(attributes);
    }
    host_call_end(&call);
    return start;
}

static struct thread_start take_start(struct thread_start *start)
{
    struct thread_start taken = *start;
    struct host_call call;
    host_call_begin(&call);
    memory_free(start, sizeof *start);
    host_call_end(&call);
    return taken;
}

static void abandon_start(struct thread_start *start)
{
    struct thread_start taken = take_start(start);
    thread_stack_unmap(&taken.signal_stack);
}

__attribute__((noinline)) static struct thread_start begin_thread(void *argument)
{
    struct thread_start start = take_start(argument);
    pthread_setspecific(end_key, &end_key);
    signal_stack_install(start.signal_stack);
    public_signal_yield_if_in_use(); /* the thread's attributes may have had a mask */
    lifecycle_thread_begins();
    return start;
}

/* Both end in a tail call, so their frames are in no stack. */
static void *start_posix_thread(void *argument)
{
    struct thread_start start = begin_thread(argument);
    return start.run_posix(start.argument);
}

static int start_c11_thread(void *argument)
{
    struct thread_start start = begin_thread(argument);
    return start.run_c11(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    struct thread_start *start =
        new_start((struct thread_start){.run_posix = run, .argument = argument}, attributes);
    if (start) {
        int error = next_pthread_create()(thread, attributes, start_posix_thread, start);
        if (error) {
            abandon_start(start);
        }
        if (error != EAGAIN) {
            return error;
        }
    }
    int error = next_pthread_create()(thread, attributes, run, argument);
    if (error == EAGAIN && activation_give_way()) {
        error = next_pthread_create()(thread, attributes, run, argument);
        if (error) {
            activation_resume(); /* we were not what stood in its way */
        }
    }
    return error;
}

int thrd_create(thrd_t *thread, thrd_start_t run, void *argument)
{
    struct thread_start *start =
        new_start((struct thread_start){.run_c11 = run, .argument = argument}, NULL);
    if (start && next_thrd_create()(thread, start_c11_thread, start) == thrd_success) {
        return thrd_success;
    }
    if (start) {
        abandon_start(start);
    }
    return next_thrd_create()(thread, run, argument);
}
