#include "export/allocate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CAPACITY = 16 };

void *must_have(void *block)
{
    if (!block) {
        fputs("prof: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return block;
}

void *array_reserve(void *array, size_t *capacity, size_t count, size_t item_size)
{
    if (array && count <= *capacity) {
        return array;
    }
    size_t larger = count + count / 2 + SMALLEST_CAPACITY;
    char *items = must_have(reallocarray(array, larger, item_size));
    memset(items + *capacity * item_size, 0, (larger - *capacity) * item_size);
    *capacity = larger;
    return items;
}
