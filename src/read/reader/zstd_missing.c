#include "reader/decompress.h"

const struct decompressor zstd_decompressor = {.name = "zstd"};
