/* The log's encodings of numbers: fixed-width little-endian, LEB128 and zigzag. */
#ifndef PROF_FORMAT_NUMBERS_H
#define PROF_FORMAT_NUMBERS_H

#include <stddef.h>
#include <stdint.h>

enum { VARINT_MAX_SIZE = 10 };

static inline void fixed_put(uint8_t *out, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        out[i] = (uint8_t)(value >> (8 * i));
    }
}

static inline uint64_t fixed_get(const uint8_t *in, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value |= (uint64_t)in[i] << (8 * i);
    }
    return value;
}

/* Returns the bytes written, at most VARINT_MAX_SIZE. */
static inline size_t varint_put(uint8_t *out, uint64_t value)
{
    size_t size = 0;
    while (value >= 0x80) {
        out[size++] = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    out[size++] = (uint8_t)value;
    return size;
}

/* Returns the bytes read, or 0 if the number is cut off or does not fit in 64 bits. */
static inline size_t varint_get(const uint8_t *in, size_t available, uint64_t *value)
{
    uint64_t result = 0;
    for (size_t i = 0; i < available && i < VARINT_MAX_SIZE; i++) {
        if (i == VARINT_MAX_SIZE - 1 && in[i] > 1) {
            return 0;
        }
        result |= (uint64_t)(in[i] & 0x7f) << (7 * i);
        if (in[i] < 0x80) {
            *value = result;
            return i + 1;
        }
    }
    return 0;
}

static inline uint64_t zigzag_encode(int64_t value)
{
    uint64_t doubled = (uint64_t)value << 1;
    return value < 0 ? ~doubled : doubled;
}

static inline int64_t zigzag_decode(uint64_t value)
{
    uint64_t halved = value >> 1;
    return (int64_t)((value & 1) ? ~halved : halved);
}

#endif
