/* Threads of every origin work with 512 bytes of stack left, with and without an alternate stack.
 * Exposes: signal frames on the host's stacks. */
#include "host.h"
#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <threads.h>
#include <ucontext.h>

enum { SPARE = 512, STEPS = 40000000, ALTERNATE_SIZE = 64 << 10 };

KEEP void hot_full_stack(void)
{
    SPIN(STEPS);
}

KEEP static void work_on_full_stack(void)
{
    pthread_attr_t attr;
    void *lowest;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
    CHECK(pthread_attr_getstack(&attr, &lowest, &size) == 0);
    char *used = alloca((char *)__builtin_frame_address(0) - (char *)lowest - SPARE);
    __asm__ volatile("" : : "r"(used) : "memory");
    hot_full_stack();
}

static void *run_posix(void *has_alternate)
{
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE && !stack.ss_sp);
    static char alternate[ALTERNATE_SIZE];
    stack = (stack_t){.ss_sp = alternate, .ss_size = sizeof alternate};
    CHECK(!has_alternate || sigaltstack(&stack, NULL) == 0);
    work_on_full_stack();
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    work_on_full_stack();
    return NULL;
}

static int run_c11(void *unused)
{
    (void)unused;
    work_on_full_stack();
    return -7;
}

static void run_coroutine(void)
{
    size_t page = sysconf(_SC_PAGESIZE);
    char *guard = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED && mprotect(guard, page, PROT_NONE) == 0);
    static ucontext_t caller;
    static ucontext_t coroutine;
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = guard + page, .ss_size = SPARE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, hot_full_stack, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0);
}

int main(void)
{
    run_coroutine();
    thrd_t thread;
    int result;
    CHECK(thrd_create(&thread, run_c11, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
    join_thread(start_thread(run_posix, 0, PTHREAD_STACK_MIN));
    join_thread(start_thread(run_posix, 1, PTHREAD_STACK_MIN));
    puts("ok ");
    return 0;
}
