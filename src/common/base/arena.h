/* Many small allocations that never move and are freed together. All zeros is an empty arena. */
#ifndef PROF_BASE_ARENA_H
#define PROF_BASE_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_block *newest;
    size_t used; /* of the newest block */
};

/* Zeroed and aligned to 8 bytes, or NULL. */
void *arena_alloc(struct arena *arena, size_t size);

/* A copy of `size` bytes with a zero byte after them, or NULL. */
char *arena_copy_text(struct arena *arena, const char *text, size_t size);

void arena_clear(struct arena *arena);

#endif
