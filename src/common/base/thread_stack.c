#include "base/thread_stack.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    GUESSED_LIBC_NEED = 1024 * 1024,
    ROOMY_SIZE = 256 * 1024,
    MOST_STACKS = 1 << 15,
    INSTALL_GUARD = 102, /* MADV_GUARD_INSTALL */
};

/* An entry is made after its mapping and cleared before it goes, so a fork at any moment copies
 * only true ones. There is no lock, which a fork might copy too. */
LARGE_VARIABLE static struct {
    _Atomic size_t size; /* 0: the entry is free */
    _Atomic(void *) mapping;
    _Atomic pid_t adopter;
} stacks[MOST_STACKS];
static _Atomic size_t first_free; /* a hint */
static _Atomic size_t stacks_ever_used;

static _Thread_local const void *adopted;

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

/* Sequentially consistent, for the order of an entry's two fields. */
static bool add_to_list(struct thread_stack *stack)
{
    size_t start = first_free;
    for (size_t i = 0; i < MOST_STACKS; i++) {
        size_t index = (start + i) % MOST_STACKS;
        size_t none = 0;
        if (atomic_compare_exchange_strong(&stacks[index].size, &none, stack->size)) {
            stacks[index].mapping = stack->mapping;
            stack->index = index;
            first_free = index + 1;
            size_t used = stacks_ever_used;
            while (used <= index &&
                   !atomic_compare_exchange_weak(&stacks_ever_used, &used, index + 1)) {
            }
            return true;
        }
    }
    return false;
}

struct thread_stack thread_stack_map(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (mapping == MAP_FAILED) {
        return (struct thread_stack){0};
    }
    struct thread_stack stack = {mapping, size, 0};
    if (!add_to_list(&stack)) {
        munmap(mapping, size);
        return (struct thread_stack){0};
    }
    /* Where the kernel has this, it is a guard page that takes none of the host's mappings. */
    madvise(mapping, (size_t)getpagesize(), INSTALL_GUARD);
    madvise(mapping, size, MADV_NOHUGEPAGE);
    return stack;
}

bool thread_stack_create(struct thread_stack *stack, size_t room, pthread_attr_t *attributes)
{
    size_t page = (size_t)getpagesize();
    size_t usable =
        (room + atomic_load_explicit(&libc_need, memory_order_relaxed) + page - 1) / page * page;
    *stack = thread_stack_map(page + usable);
    if (!stack->mapping || mprotect(stack->mapping, page, PROT_NONE) != 0 ||
        pthread_attr_setstack(attributes, (char *)stack->mapping + page, usable) != 0) {
        thread_stack_unmap(stack);
        return false;
    }
    return true;
}

bool thread_stack_lend(void *stack, size_t size, size_t room, pthread_attr_t *attributes)
{
    return room + atomic_load_explicit(&libc_need, memory_order_relaxed) <= size &&
           pthread_attr_init(attributes) == 0 &&
           pthread_attr_setstack(attributes, stack, size) == 0;
}

void thread_stack_unmap(struct thread_stack *stack)
{
    if (stack->mapping) {
        stacks[stack->index].adopter = 0;
        stacks[stack->index].mapping = NULL;
        stacks[stack->index].size = 0;
        if (stack->index < first_free) {
            first_free = stack->index;
        }
        munmap(stack->mapping, stack->size);
    }
    *stack = (struct thread_stack){0};
}

void call_on_roomy_stack(void (*run)(void *argument), void *argument)
{
    static ucontext_t caller;
    static ucontext_t callee;
    struct thread_stack stack = thread_stack_map(ROOMY_SIZE);
    if (stack.mapping && getcontext(&callee) == 0) {
        callee.uc_stack = (stack_t){.ss_sp = stack.mapping, .ss_size = stack.size};
        callee.uc_link = &caller;
        makecontext(&callee, (void (*)(void))run, 1, argument); /* glibc passes whole pointers */
        swapcontext(&caller, &callee);
    }
    thread_stack_unmap(&stack);
}

void thread_stack_adopt(const struct thread_stack *stack)
{
    adopted = stack->mapping;
    if (adopted) {
        stacks[stack->index].adopter = (pid_t)syscall(SYS_gettid);
    }
}

void thread_stacks_visit_adopters(void (*visit)(pid_t tid))
{
    for (size_t i = 0; i < stacks_ever_used; i++) {
        pid_t tid = stacks[i].adopter;
        if (tid) {
            visit(tid);
        }
    }
}

void thread_stacks_unmap_parents(void)
{
    for (size_t i = 0; i < stacks_ever_used; i++) {
        struct thread_stack stack = {stacks[i].mapping, stacks[i].size, i};
        /* The keeper forks if the host's exit handlers do. */
        bool is_under_foot = (uintptr_t)pthread_self() - (uintptr_t)stack.mapping < stack.size;
        if (stack.mapping == adopted) {
            thread_stack_adopt(&stack);
        } else if (!is_under_foot) {
            thread_stack_unmap(&stack);
        }
    }
}
