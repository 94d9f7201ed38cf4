#include "format/checksum.h"

#include <string.h>
#include <sys/auxv.h>

/* In assembly, since gcc and clang disagree on how one function asks for an extension. */
#define WITH_CRC ".arch_extension crc\n"

static uint32_t crc32c_by_instruction(uint32_t crc, const uint8_t *data, size_t size)
{
    uint32_t state = ~crc;
    size_t done = 0;
    for (; size - done >= sizeof(uint64_t); done += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, data + done, sizeof word);
        __asm__ volatile(WITH_CRC "crc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
    }
    for (; done < size; done++) {
        __asm__ volatile(WITH_CRC "crc32cb %w0, %w0, %w1" : "+r"(state) : "r"(data[done]));
    }
    return ~state;
}

uint32_t crc32c(uint32_t crc, const uint8_t *data, size_t size)
{
    if (getauxval(AT_HWCAP) & HWCAP_CRC32) {
        return crc32c_by_instruction(crc, data, size);
    }
    return crc32c_portable(crc, data, size);
}
