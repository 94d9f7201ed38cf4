#include "base/arena.h"

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

enum {
    ALIGNMENT = 8,
    FIRST_BLOCK_SIZE = 2048,
    LARGEST_BLOCK_SIZE = 256 * 1024,
};

struct arena_block {
    struct arena_block *older;
    size_t size; /* with this header */
};

static size_t next_block_size(const struct arena *arena, size_t wanted)
{
    size_t size = arena->newest ? 4 * arena->newest->size : FIRST_BLOCK_SIZE;
    if (size > LARGEST_BLOCK_SIZE) {
        size = LARGEST_BLOCK_SIZE;
    }
    size_t least = sizeof(struct arena_block) + wanted;
    return size < least ? least : size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->newest || size > arena->newest->size - arena->used) {
        size_t block_size = next_block_size(arena, size);
        struct arena_block *block = memory_alloc(block_size);
        if (!block) {
            return NULL;
        }
        *block = (struct arena_block){.older = arena->newest, .size = block_size};
        *arena = (struct arena){.newest = block, .used = sizeof *block};
    }
    void *start = (uint8_t *)arena->newest + arena->used;
    arena->used += size;
    return start;
}

char *arena_copy_text(struct arena *arena, const char *text, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

void arena_clear(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        memory_free(block, block->size);
    }
    arena->used = 0;
}
