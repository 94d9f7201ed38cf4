#include "export/compress.h"

void compress_and_write(FILE *out, const uint8_t *bytes, size_t size)
{
    fwrite(bytes, 1, size, out);
}
