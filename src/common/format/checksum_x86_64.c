#include "format/checksum.h"

#include <string.h>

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
    if (__builtin_cpu_supports("sse4.2")) {
        return crc32c_sse(crc, data, size);
    }
    return crc32c_portable(crc, data, size);
}
