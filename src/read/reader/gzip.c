#include "reader/decompress.h"

#include <stdlib.h>
#include <zlib.h>

enum { EXPECT_GZIP_HEADER = 16 };

static void *gzip_begin(void)
{
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && inflateInit2(stream, EXPECT_GZIP_HEADER + MAX_WBITS) != Z_OK) {
        free(stream);
        return NULL;
    }
    return stream;
}

static enum decompress_result gzip_step(void *state, struct window *in, struct window *out)
{
    z_stream *stream = state;
    stream->next_in = in->bytes + in->start;
    stream->avail_in = (uInt)window_size(in);
    stream->next_out = out->bytes + out->end;
    stream->avail_out = (uInt)(out->capacity - out->end);
    int result = inflate(stream, Z_NO_FLUSH);
    in->start = in->end - stream->avail_in;
    out->end = out->capacity - stream->avail_out;
    switch (result) {
    case Z_OK:
    case Z_BUF_ERROR:
        return DECOMPRESS_MORE;
    case Z_STREAM_END:
        return DECOMPRESS_DONE;
    case Z_MEM_ERROR:
        return DECOMPRESS_NO_MEMORY;
    default:
        return DECOMPRESS_DAMAGED;
    }
}

static void gzip_end(void *state)
{
    inflateEnd(state);
    free(state);
}

const struct decompressor gzip_decompressor = {"gzip", gzip_begin, gzip_step, gzip_end};
