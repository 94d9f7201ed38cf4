/* The reader gives build ids in hexadecimal, and files hold them as bytes. */
#ifndef PROF_TEXT_HEXADECIMAL_H
#define PROF_TEXT_HEXADECIMAL_H

#include <stdint.h>
#include <stdlib.h>

/* `bytes` has room for half as many as there are digits. Returns their number. */
static inline size_t hexadecimal_parse(const char *digits, uint8_t *bytes)
{
    size_t size = 0;
    for (; digits[0] && digits[1]; digits += 2) {
        bytes[size++] = (uint8_t)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    return size;
}

#endif
