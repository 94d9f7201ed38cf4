/* The compressed formats in which people pass logs on. */
#ifndef PROF_READER_DECOMPRESS_H
#define PROF_READER_DECOMPRESS_H

#include <stddef.h>
#include <stdint.h>

/* A buffer whose unread bytes are those from `start` up to `end`. */
struct window {
    uint8_t *bytes;
    size_t start;
    size_t end;
    size_t capacity;
};

static inline size_t window_size(const struct window *window)
{
    return window->end - window->start;
}

enum decompress_result {
    DECOMPRESS_MORE,
    DECOMPRESS_DONE,
    DECOMPRESS_DAMAGED,
    DECOMPRESS_NO_DICTIONARY,
    DECOMPRESS_NO_MEMORY
};

/* Reads one member or frame. `begin` is NULL if libprof was built without the format. */
struct decompressor {
    const char *name;
    void *(*begin)(void);
    enum decompress_result (*step)(void *state, struct window *in, struct window *out);
    void (*end)(void *state);
};

extern const struct decompressor gzip_decompressor;
extern const struct decompressor zstd_decompressor;

#endif
