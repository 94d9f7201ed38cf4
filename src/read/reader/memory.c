/* The reading side gives base/'s containers the ordinary heap, so readers share no pools. */
#include "base/memory.h"

#include <stdlib.h>

void *memory_alloc(size_t size)
{
    return calloc(1, size);
}

void memory_free(void *block, size_t size)
{
    (void)size;
    free(block);
}
