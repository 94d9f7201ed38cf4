#include "format/checksum.h"

#include <cpuid.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

/* In a virtual machine, asking the CPU takes as long as so many bytes do without its help. That is
 * more than a short process ever writes. */
enum { BYTES_BEFORE_ASKING = 4096 };

enum support { SUPPORT_UNKNOWN, SUPPORT_NONE, SUPPORT_SSE };

/* The atomics are relaxed: every thread would get the same answer. */
static bool may_use_sse(size_t size)
{
    static _Atomic size_t bytes;
    static _Atomic enum support known;
    enum support support = atomic_load_explicit(&known, memory_order_relaxed);
    if (support == SUPPORT_UNKNOWN &&
        atomic_fetch_add_explicit(&bytes, size, memory_order_relaxed) + size >
            BYTES_BEFORE_ASKING) {
        unsigned answer[4];
        __cpuid(1, answer[0], answer[1], answer[2], answer[3]);
        support = answer[2] & bit_SSE4_2 ? SUPPORT_SSE : SUPPORT_NONE;
        atomic_store_explicit(&known, support, memory_order_relaxed);
    }
    return support == SUPPORT_SSE;
}

__attribute__((target("sse4.2"))) static uint32_t crc32c_sse(uint32_t crc, const uint8_t *data,
                                                             size_t size)
{
    uint64_t state = ~crc;
    size_t done = 0;
    for (; size - done >= sizeof(uint64_t); done += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, data + done, sizeof word);
        state = __builtin_ia32_crc32di(state, word);
    }
    for (; done < size; done++) {
        state = __builtin_ia32_crc32qi((uint32_t)state, data[done]);
    }
    return ~(uint32_t)state;
}

uint32_t crc32c(uint32_t crc, const uint8_t *data, size_t size)
{
    if (may_use_sse(size)) {
        return crc32c_sse(crc, data, size);
    }
    return crc32c_portable(crc, data, size);
}
