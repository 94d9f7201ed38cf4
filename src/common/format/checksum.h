/* CRC-32C, the checksum of chunks. */
#ifndef PROF_FORMAT_CHECKSUM_H
#define PROF_FORMAT_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Continues `crc` over more bytes. Start with 0. */
uint32_t crc32c(uint32_t crc, const uint8_t *data, size_t size);

/* The same without the CPU's help. */
uint32_t crc32c_portable(uint32_t crc, const uint8_t *data, size_t size);

/* The checksum that belongs in the frame of `chunk`. */
uint32_t chunk_checksum(const uint8_t *chunk, size_t payload_size);

#endif
