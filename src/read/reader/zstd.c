#include "reader/decompress.h"

#include <stdbool.h>
#include <zstd.h>
#include <zstd_errors.h>

static void *zstd_begin(void)
{
    return ZSTD_createDCtx();
}

static enum decompress_result zstd_step(void *state, struct window *in, struct window *out)
{
    ZSTD_inBuffer input = {in->bytes, in->end, in->start};
    ZSTD_outBuffer output = {out->bytes, out->capacity, out->end};
    size_t result = ZSTD_decompressStream(state, &output, &input);
    in->start = input.pos;
    out->end = output.pos;
    if (ZSTD_isError(result)) {
        bool is_memory = ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation;
        return is_memory ? DECOMPRESS_NO_MEMORY : DECOMPRESS_DAMAGED;
    }
    return result == 0 ? DECOMPRESS_DONE : DECOMPRESS_MORE;
}

static void zstd_end(void *state)
{
    ZSTD_freeDCtx(state);
}

const struct decompressor zstd_decompressor = {"zstd", zstd_begin, zstd_step, zstd_end};
