#include "api/options.h"

#include "base/failure.h"
#include "sampler/heap_sampler.h"
#include "sampler/timers.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_HZ = 10000,
    DEFAULT_STOP_TIMEOUT_MS = 2000,
    DEFAULT_SPAN_THRESHOLD_US = 1000,
    KNOWN_FLAGS = PROF_PYTHON | PROF_WALL | PROF_THIS_THREAD | PROF_SPANS | PROF_HEAP,
    LARGEST_STRUCT = 4096,
};

int copy_sized_struct(void *out, size_t size, const void *given, size_t first_size,
                      const char *initializer)
{
    uint32_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < first_size || given_size > LARGEST_STRUCT) {
        return failure(EINVAL, "the struct's size field is %u; initialise it with %s", given_size,
                       initializer);
    }
    for (size_t i = size; i < given_size; i++) {
        if (((const uint8_t *)given)[i]) {
            return failure(EINVAL,
                           "byte %zu of the struct sets something that libprof %s does not know; "
                           "leave it zero, or use a newer libprof",
                           i, PROF_VERSION);
        }
    }
    memset(out, 0, size);
    memcpy(out, given, given_size < size ? given_size : size);
    return 0;
}

static int check(const struct prof_options *options)
{
    if (options->flags & ~(uint32_t)KNOWN_FLAGS) {
        return failure(EINVAL, "flags has the unknown bits %#x; use those of enum prof_flag",
                       options->flags & ~(uint32_t)KNOWN_FLAGS);
    }
    if (options->hz > MAX_HZ) {
        return failure(EINVAL, "a rate of %u Hz is too high; set hz from 1 to %d", options->hz,
                       MAX_HZ);
    }
    if (options->max_depth > MAX_WALK_DEPTH) {
        return failure(EINVAL, "a depth of %u frames is too large; set max_depth from 1 to %d",
                       options->max_depth, MAX_WALK_DEPTH);
    }
    if (options->size_limit && options->size_limit < PROF_MIN_SIZE_LIMIT) {
        return failure(EINVAL, "size_limit is too small; allow at least %d bytes",
                       PROF_MIN_SIZE_LIMIT);
    }
    if (options->heap_interval > PROF_MAX_HEAP_INTERVAL) {
        return failure(EINVAL, "heap_interval is too large; allow at most 1 GiB");
    }
    if (options->flags & PROF_HEAP && options->flags & PROF_THIS_THREAD) {
        return failure(EINVAL, "PROF_HEAP does not go with PROF_THIS_THREAD, as threads share the "
                               "heap; choose a thread when reading, with --thread");
    }
    if (options->reserved) {
        return failure(EINVAL, "the reserved field is not zero; start from PROF_OPTIONS_INIT");
    }
    return 0;
}

int options_resolve(struct prof_options *options, const struct prof_options *given)
{
    static const struct prof_options none = PROF_OPTIONS_INIT;
    int result = copy_sized_struct(options, sizeof *options, given ? given : &none,
                                   FIRST_OPTIONS_SIZE, "PROF_OPTIONS_INIT");
    if (result != 0) {
        return result;
    }
    options->hz = options->hz ? options->hz : default_rate();
    options->max_depth = options->max_depth ? options->max_depth : DEFAULT_DEPTH;
    options->heap_interval =
        options->heap_interval ? options->heap_interval : HEAP_DEFAULT_INTERVAL;
    if (options->stop_timeout_ms == 0) {
        options->stop_timeout_ms = DEFAULT_STOP_TIMEOUT_MS;
    }
    if (options->span_threshold_us == 0) {
        options->span_threshold_us = DEFAULT_SPAN_THRESHOLD_US;
    }
    return check(options);
}
