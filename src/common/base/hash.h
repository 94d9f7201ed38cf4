/* 64-bit hashes. They use no memory but their input, so a signal handler may call them. */
#ifndef PROF_BASE_HASH_H
#define PROF_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* One-to-one, and every bit of the input reaches every bit of the result. */
static inline uint64_t hash_number(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    uint64_t hash = hash_number(seed + size);
    size_t done = 0;
    for (; size - done >= sizeof(uint64_t); done += sizeof(uint64_t)) {
        uint64_t word;
        __builtin_memcpy(&word, bytes + done, sizeof word);
        hash = hash_number(hash ^ word);
    }
    uint64_t tail = 0;
    for (; done < size; done++) {
        tail = tail << 8 | bytes[done];
    }
    return hash_number(hash ^ tail);
}

#endif
