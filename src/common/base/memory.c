#include "base/memory.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

enum {
    SMALLEST_BLOCK = 16,
    CLASS_COUNT = 10,
    LARGEST_POOLED_BLOCK = SMALLEST_BLOCK << (CLASS_COUNT - 1),
    SLAB_SIZE = 64 * 1024,
};

struct free_block {
    struct free_block *next;
};

/* Blocks of one size, a power of two. */
struct pool {
    struct free_block *freed;
    uint8_t *fresh;
    size_t fresh_size;
};

static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pool pools[CLASS_COUNT];

static void *map_pages(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (pages == MAP_FAILED) {
        return NULL;
    }
    ASAN_UNPOISON_MEMORY_REGION(pages, size); /* a parent may have had a pool here */
    /* The host's forks copy none of it, and a sparse block never turns into a huge page. */
    madvise(pages, size, MADV_DONTFORK);
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

static unsigned class_of(size_t size)
{
    unsigned size_class = 0;
    while (((size_t)SMALLEST_BLOCK << size_class) < size) {
        size_class++;
    }
    return size_class;
}

static void *pool_take(struct pool *pool, size_t block_size)
{
    if (pool->freed) {
        struct free_block *block = pool->freed;
        ASAN_UNPOISON_MEMORY_REGION(block, block_size);
        pool->freed = block->next;
        return memset(block, 0, block_size);
    }
    if (pool->fresh_size == 0) {
        pool->fresh = map_pages(SLAB_SIZE);
        if (!pool->fresh) {
            return NULL;
        }
        pool->fresh_size = SLAB_SIZE;
    }
    void *block = pool->fresh;
    pool->fresh += block_size;
    pool->fresh_size -= block_size;
    return block;
}

void *memory_alloc(size_t size)
{
    if (size > LARGEST_POOLED_BLOCK) {
        return map_pages(size);
    }
    unsigned size_class = class_of(size);
    size_t block_size = (size_t)SMALLEST_BLOCK << size_class;
    pthread_mutex_lock(&pools_lock);
    uint8_t *block = pool_take(&pools[size_class], block_size);
    pthread_mutex_unlock(&pools_lock);
    if (block) {
        ASAN_POISON_MEMORY_REGION(block + size, block_size - size);
    }
    return block;
}

void memory_free(void *block, size_t size)
{
    if (!block) {
        return;
    }
    if (size > LARGEST_POOLED_BLOCK) {
        munmap(block, size);
        return;
    }
    unsigned size_class = class_of(size);
    struct free_block *freed = block;
    ASAN_UNPOISON_MEMORY_REGION(freed, sizeof *freed);
    pthread_mutex_lock(&pools_lock);
    freed->next = pools[size_class].freed;
    pools[size_class].freed = freed;
    ASAN_POISON_MEMORY_REGION(block, (size_t)SMALLEST_BLOCK << size_class);
    pthread_mutex_unlock(&pools_lock);
}

void memory_reset_after_fork(void)
{
    pthread_mutex_init(&pools_lock, NULL);
    memset(pools, 0, sizeof pools);
}
