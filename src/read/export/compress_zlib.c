#include "base/pool.h"
#include "export/compress.h"

#define ZLIB_CONST
#include <zlib.h>

enum { WINDOW_BITS_FOR_GZIP = 15 + 16, MEMORY_LEVEL = 8, STEP = 1 << 16 };

void compress_and_write(FILE *out, const uint8_t *bytes, size_t size)
{
    z_stream stream = {.next_in = bytes};
    int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_BITS_FOR_GZIP,
                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    pool_require(result == Z_OK);
    do {
        size_t left = size - stream.total_in;
        uint8_t packed[STEP];
        stream.avail_in = left < STEP ? (unsigned)left : STEP;
        stream.next_out = packed;
        stream.avail_out = sizeof packed;
        result = deflate(&stream, left <= STEP ? Z_FINISH : Z_NO_FLUSH);
        fwrite(packed, 1, sizeof packed - stream.avail_out, out);
    } while (result == Z_OK);
    deflateEnd(&stream);
}
