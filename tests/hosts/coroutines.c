/* Runs coroutines on stacks of changing sizes, each unmapped as soon as it is done with.
 * Exposes: walks that assume the thread's own stack, or read a stack after it is gone. */
#include "host.h"
#include <sys/mman.h>
#include <ucontext.h>

static double deadline;
static _Thread_local ucontext_t scheduler, coroutine;

KEEP void hot_coroutines(void)
{
    SPIN(100000);
}

static void run_coroutine(void)
{
    for (;;) {
        hot_coroutines();
        CHECK(swapcontext(&coroutine, &scheduler) == 0);
    }
}

KEEP static void run_on(void *stack, size_t size)
{
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    makecontext(&coroutine, run_coroutine, 0);
    CHECK(swapcontext(&scheduler, &coroutine) == 0);
    CHECK(swapcontext(&scheduler, &coroutine) == 0);
}

static void *worker(void *index)
{
    uint64_t random = 0x9e3779b97f4a7c15 + (uintptr_t)index;
    intptr_t count = 0;
    for (; now() < deadline; count++) {
        size_t size = (size_t)(4 + next_random(&random) % 28) << 12;
        void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(stack != MAP_FAILED);
        run_on(stack, size);
        CHECK(munmap(stack, size) == 0);
    }
    return (void *)count;
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    pthread_t thread = start_thread(worker, 1, 0);
    long count = (intptr_t)worker(NULL);
    printf("ok %ld coroutines\n", count + join_thread(thread));
    return 0;
}
