/* gzip, or no compression in a build without zlib. pprof reads both. */
#ifndef PROF_EXPORT_COMPRESS_H
#define PROF_EXPORT_COMPRESS_H

#include <stdint.h>
#include <stdio.h>

void compress_and_write(FILE *out, const uint8_t *bytes, size_t size);

#endif
