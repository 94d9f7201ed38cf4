#include "base/pool.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CAPACITY = 16 };

/* Stands before each block, and links it into the ring of all that the thread has. */
struct block {
    struct block *older;
    struct block *newer;
    void (*release)(void *object);
    void *object;
};

static _Thread_local struct block ring;
static _Thread_local jmp_buf when_exhausted;

void pool_require(bool has_memory)
{
    if (!has_memory) {
        longjmp(when_exhausted, 1);
    }
}

bool pool_run(void (*work)(void *argument), void *argument)
{
    volatile bool is_done = false;
    ring.older = ring.newer = &ring;
    if (setjmp(when_exhausted) == 0) {
        work(argument);
        is_done = true;
    }
    for (struct block *block = ring.older, *older; block != &ring; block = older) {
        older = block->older;
        pool_free(block + 1);
    }
    return is_done;
}

static size_t size_with_header(size_t count, size_t item_size)
{
    pool_require(item_size == 0 || count < PTRDIFF_MAX / item_size);
    return sizeof(struct block) + count * item_size;
}

static void *link_block(struct block *block)
{
    block->older->newer = block->newer->older = block;
    return block + 1;
}

void *pool_alloc(size_t count, size_t item_size)
{
    struct block *block = calloc(1, size_with_header(count, item_size));
    pool_require(block);
    *block = (struct block){.older = ring.older, .newer = &ring};
    return link_block(block);
}

void *pool_reserve(void *array, size_t *capacity, size_t count, size_t item_size)
{
    if (array && count <= *capacity) {
        return array;
    }
    size_t larger = count + count / 2 + SMALLEST_CAPACITY;
    struct block *block = array ? array : pool_alloc(0, 0);
    block = realloc(block - 1, size_with_header(larger, item_size));
    pool_require(block);
    char *items = link_block(block);
    memset(items + *capacity * item_size, 0, (larger - *capacity) * item_size);
    *capacity = larger;
    return items;
}

void *pool_defer(void (*release)(void *object), void *object)
{
    struct block *block = malloc(sizeof *block);
    if (!block) {
        release(object);
    }
    pool_require(block);
    *block = (struct block){ring.older, &ring, release, object};
    return link_block(block);
}

void pool_free(void *memory)
{
    if (memory) {
        struct block *block = (struct block *)memory - 1;
        block->older->newer = block->newer;
        block->newer->older = block->older;
        if (block->release) {
            block->release(block->object);
        }
        free(block);
    }
}
