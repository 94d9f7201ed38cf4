#include "reader/decompress.h"

const struct decompressor gzip_decompressor = {.name = "gzip"};
