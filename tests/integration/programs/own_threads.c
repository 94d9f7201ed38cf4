/* Stands in front of pthread_create as a sanitizer does, and as from clang 17 on, dies if a thread
 * that it never saw is joined or detached. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int unreleased;

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static void release(void)
{
    if (atomic_fetch_sub(&unreleased, 1) <= 0) {
        abort();
    }
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    atomic_fetch_add(&unreleased, 1);
    return NEXT(pthread_create)(thread, attributes, run, argument);
}

int pthread_join(pthread_t thread, void **result)
{
    release();
    return NEXT(pthread_join)(thread, result);
}

int pthread_detach(pthread_t thread)
{
    release();
    return NEXT(pthread_detach)(thread);
}
