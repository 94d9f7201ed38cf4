/* Has an allocator of its own that is locked across fork, and a child that reads what another
 * thread had on its stack. Exposes: threads started in a fork handler, or on a stack that glibc
 * recycles. */
#include "host.h"
#include <sys/wait.h>

enum { HEAP_SIZE = 16 << 20, ALIGNMENT = 16, TEXT_SIZE = 16 << 10 };

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(ALIGNMENT) char heap[HEAP_SIZE];
static size_t heap_used;

static pthread_barrier_t gate;
static const volatile char *other_threads_text;

static void lock_heap(void)
{
    pthread_mutex_lock(&heap_lock);
}

static void unlock_heap(void)
{
    pthread_mutex_unlock(&heap_lock);
}

/* It never reuses memory, so all that it gives is zeroed. */
KEEP static void *allocate(size_t size)
{
    lock_heap();
    char *block = heap + heap_used;
    heap_used += (size / ALIGNMENT + 1) * ALIGNMENT;
    unlock_heap();
    return heap_used < HEAP_SIZE / 2 ? block : NULL;
}

void *malloc(size_t size)
{
    return allocate(size);
}

void *calloc(size_t count, size_t size)
{
    return allocate(count * size);
}

void *realloc(void *old, size_t size)
{
    void *block = allocate(size);
    return block && old ? memmove(block, old, size) : block;
}

void free(void *block)
{
    (void)block;
    lock_heap();
    unlock_heap();
}

KEEP void hot_fork_own_allocator(double until)
{
    SPIN_UNTIL(until);
}

static void *hold_text(void *unused)
{
    char text[TEXT_SIZE];
    other_threads_text = memset(text, 't', sizeof text);
    pthread_barrier_wait(&gate);
    pthread_barrier_wait(&gate);
    other_threads_text = NULL;
    return unused;
}

int main(int argc, char **argv)
{
    double deadline = now() + duration(argc, argv);
    CHECK(pthread_atfork(lock_heap, unlock_heap, unlock_heap) == 0);
    CHECK(pthread_barrier_init(&gate, NULL, 2) == 0);
    pthread_t thread = start_thread(hold_text, 0, 1 << 20);
    pthread_barrier_wait(&gate);
    pid_t child = fork();
    hot_fork_own_allocator(deadline);
    for (int i = 0; i < TEXT_SIZE; i++) {
        CHECK(other_threads_text[i] == 't');
    }
    if (child == 0) {
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    pthread_barrier_wait(&gate);
    join_thread(thread);
    puts("ok the child saw the text");
    return 0;
}
