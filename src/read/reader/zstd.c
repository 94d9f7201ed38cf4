#include "reader/decompress.h"

#include <zstd.h>
#include <zstd_errors.h>

static void *zstd_begin(void)
{
    /* By default it refuses what `zstd --long` makes. A window takes memory only as it fills. */
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (context) {
        ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    }
    return context;
}

static enum decompress_result zstd_step(void *state, struct window *in, struct window *out)
{
    ZSTD_inBuffer input = {in->bytes, in->end, in->start};
    ZSTD_outBuffer output = {out->bytes, out->capacity, out->end};
    size_t result = ZSTD_decompressStream(state, &output, &input);
    in->start = input.pos;
    out->end = output.pos;
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        return result == 0 ? DECOMPRESS_DONE : DECOMPRESS_MORE;
    case ZSTD_error_memory_allocation:
        return DECOMPRESS_NO_MEMORY;
    case ZSTD_error_dictionary_wrong:
        return DECOMPRESS_NO_DICTIONARY;
    default:
        return DECOMPRESS_DAMAGED;
    }
}

static void zstd_end(void *state)
{
    ZSTD_freeDCtx(state);
}

const struct decompressor zstd_decompressor = {"zstd", zstd_begin, zstd_step, zstd_end};
