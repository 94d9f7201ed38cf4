/* Threads with PTHREAD_STACK_MIN stacks fill all but 6 KiB of them and burn CPU there.
 * Exposes: signal handlers and thread-local storage that need more of the host's stack than is
 * left. */
#include "host.h"
#include <alloca.h>

enum { SPARE = 6 << 10 };

static double deadline;

KEEP void hot_small_stack(void)
{
    SPIN_UNTIL(deadline);
}

KEEP static uintptr_t stack_floor(void)
{
    pthread_attr_t attr;
    void *lowest;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
    CHECK(pthread_attr_getstack(&attr, &lowest, &size) == 0);
    pthread_attr_destroy(&attr);
    return (uintptr_t)lowest;
}

static void *worker(void *unused)
{
    size_t room = (uintptr_t)__builtin_frame_address(0) - stack_floor();
    if (room <= SPARE) {
        fail("a new thread has only %zu bytes of stack", room);
    }
    size_t size = room - SPARE;
    volatile unsigned char *ballast = alloca(size);
    for (size_t i = 0; i < size; i++) {
        ballast[i] = (unsigned char)i;
    }
    hot_small_stack();
    for (size_t i = 0; i < size; i++) {
        CHECK(ballast[i] == (unsigned char)i);
    }
    return unused;
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    run_threads(4, worker, PTHREAD_STACK_MIN);
    printf("ok stacks of %ld bytes with %d to spare\n", (long)PTHREAD_STACK_MIN, SPARE);
    return 0;
}
