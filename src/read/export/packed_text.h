/* Numbers as short text, since a browser takes some 10 ms for each megabyte of a page.
 * page/model/packed.js reads them. */
#ifndef PROF_EXPORT_PACKED_TEXT_H
#define PROF_EXPORT_PACKED_TEXT_H

#include "base/pool.h"
#include "text/json.h"

/* All zeros is empty. Its memory is from the pool. */
struct packed_text {
    char *text; /* it ends in a zero byte */
    size_t size;
    size_t capacity;
};

void pack(struct packed_text *packed, uint64_t number);

/* That of a number and 0 is the number. */
uint64_t common_divisor(uint64_t a, uint64_t b);

/* Writes their count, their common divisor, and then each in that unit. */
void write_packed_column(struct json *json, const char *key, const uint64_t *numbers, size_t count);

/* Like JSON_NUMBERS. */
#define PACKED_COLUMN(json, key, index, count, value)                                              \
    do {                                                                                           \
        uint64_t *column = pool_alloc((count), sizeof *column);                                    \
        for (uint32_t index = 0; (index) < (count); (index)++) {                                   \
            column[index] = (value);                                                               \
        }                                                                                          \
        write_packed_column((json), (key), column, (count));                                       \
        pool_free(column);                                                                         \
    } while (0)

#endif
