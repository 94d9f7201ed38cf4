#include "format/checksum.h"

#define CRC32C_POLYNOMIAL 0x82f63b78U

/* The compiler works out the table, so there is nothing to set up at run time. */
#define CRC_BIT(crc) (((crc) >> 1) ^ (((crc)&1U) * CRC32C_POLYNOMIAL))
#define CRC_NIBBLE(crc) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT(crc))))
#define CRC_ROW(first)                                                                             \
    CRC_NIBBLE(first), CRC_NIBBLE((first) + 1U), CRC_NIBBLE((first) + 2U), CRC_NIBBLE((first) + 3U)

static const uint32_t nibble_table[16] = {CRC_ROW(0U), CRC_ROW(4U), CRC_ROW(8U), CRC_ROW(12U)};

uint32_t crc32c_portable(uint32_t crc, const uint8_t *data, size_t size)
{
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        crc = (crc >> 4) ^ nibble_table[crc & 15];
        crc = (crc >> 4) ^ nibble_table[crc & 15];
    }
    return ~crc;
}
