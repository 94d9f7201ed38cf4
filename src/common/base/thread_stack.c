#include "base/thread_stack.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUESSED_LIBC_NEED = 1024 * 1024 };

/* glibc takes the host's thread-local variables out of every thread's stack. Relaxed: it stands
 * alone. */
static _Atomic size_t libc_need = GUESSED_LIBC_NEED;

void thread_stacks_prepare(void)
{
    size_t (*get_least_stack)(const pthread_attr_t *);
    void *address = dlsym(RTLD_DEFAULT, "__pthread_get_minstack");
    memcpy(&get_least_stack, &address, sizeof address);
    pthread_attr_t attributes;
    if (address && pthread_attr_init(&attributes) == 0) {
        atomic_store_explicit(&libc_need, get_least_stack(&attributes), memory_order_relaxed);
        pthread_attr_destroy(&attributes);
    }
}

/* Unlike our other memory it is not wiped at fork, since the child's glibc may follow links in it.
 */
bool thread_stack_create(struct thread_stack *stack, size_t room, pthread_attr_t *attributes)
{
    size_t page = (size_t)getpagesize();
    size_t usable =
        (room + atomic_load_explicit(&libc_need, memory_order_relaxed) + page - 1) / page * page;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
    char *guard = mmap(NULL, page + usable, PROT_NONE, flags, -1, 0);
    if (guard == MAP_FAILED) {
        return false;
    }
    *stack = (struct thread_stack){guard, page + usable};
    if (mprotect(guard + page, usable, PROT_READ | PROT_WRITE) != 0 ||
        pthread_attr_setstack(attributes, guard + page, usable) != 0) {
        thread_stack_destroy(stack);
        return false;
    }
    return true;
}

void thread_stack_destroy(struct thread_stack *stack)
{
    if (stack->mapping) {
        munmap(stack->mapping, stack->size);
    }
    *stack = (struct thread_stack){0};
}
