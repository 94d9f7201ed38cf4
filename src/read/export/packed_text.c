#include "export/packed_text.h"

/* Digits, the lowest first, that need no escape in JSON or in a script element. */
enum { BASE = 31, INNER_ZERO = '=', LAST_ZERO = ']', MOST_DIGITS = 13 };

void pack(struct packed_text *packed, uint64_t number)
{
    if (packed->size + MOST_DIGITS >= packed->capacity) {
        packed->text =
            pool_reserve(packed->text, &packed->capacity, packed->size + MOST_DIGITS + 1, 1);
    }
    char *end = packed->text + packed->size;
    for (; number >= BASE; number /= BASE) {
        *end++ = (char)(INNER_ZERO + number % BASE);
    }
    *end++ = (char)(LAST_ZERO + number);
    *end = '\0';
    packed->size = (size_t)(end - packed->text);
}

uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

void write_packed_column(struct json *json, const char *key, const uint64_t *numbers, size_t count)
{
    uint64_t unit = 0;
    for (size_t i = 0; i < count && unit != 1; i++) {
        unit = common_divisor(numbers[i], unit);
    }
    struct packed_text packed = {0};
    pack(&packed, count);
    pack(&packed, unit);
    for (size_t i = 0; i < count; i++) {
        pack(&packed, unit ? numbers[i] / unit : 0);
    }
    json_text(json, key, packed.text);
    pool_free(packed.text);
}
