#include "format/checksum.h"

#include "format/format.h"

uint32_t chunk_checksum(const uint8_t *chunk, size_t payload_size)
{
    uint32_t frame_crc = crc32c(0, chunk, CHUNK_CHECKSUM_OFFSET);
    return crc32c(frame_crc, chunk + CHUNK_FRAME_SIZE, payload_size);
}
