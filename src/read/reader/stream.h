/*
 * One input's bytes, decompressed where they are compressed.
 *
 * People join files with cat, so a compressed member may start anywhere, even behind damage. And a
 * member that was cut short takes the start of the next file for its own, until that no longer
 * decodes. So the latest raw bytes of a member are kept, and if it fails they are searched again.
 */
#ifndef PROF_READER_STREAM_H
#define PROF_READER_STREAM_H

#include "reader/decompress.h"
#include "reader/report.h"

/* The bytes by which compressed data is known. */
enum { STREAM_MAGIC_SIZE = 4, GZIP_FIRST_BYTE = 0x1f, ZSTD_FIRST_BYTE = 0x28 };

/* Fill in the first group of fields and zero the rest. */
struct stream {
    const char *name;
    struct reporter *reporter;
    int fd; /* -1 for memory */
    const uint8_t *memory;
    size_t memory_size;
    bool must_not_block;
    bool may_grow; /* its end is only the end so far */

    uint64_t raw_bytes; /* read so far */
    struct window raw;
    struct window plain;
    const struct decompressor *decompressor; /* NULL while the bytes are plain */
    void *member;                            /* its state; NULL between members */
    bool is_starved;                         /* it has used up the raw bytes */
    bool is_damaged;                         /* the last member was */
    bool is_guess; /* it was found amid damage and has given nothing yet, so it may be none */
    /* Offsets among the raw bytes. */
    uint64_t member_start;
    uint64_t decoded_until; /* by a member that failed */
    uint64_t rewound_bytes; /* in all */
};

enum fill_result { FILL_END = 0, FILL_MORE = 1, FILL_AGAIN = 2 };

/* The bytes at hand. It has room for any whole chunk. */
static inline struct window *stream_window(struct stream *stream)
{
    return stream->decompressor ? &stream->plain : &stream->raw;
}

/* Adds to the window. Returns a fill_result or a negative errno. */
int stream_fill(struct stream *stream);

/* If compressed data starts the window, goes into it and returns 1; else 0 or a negative errno. */
int stream_enter_compressed(struct stream *stream, bool is_amid_damage);

/* How many of the window's first bytes a failed member has been through already. */
size_t stream_repeated_size(const struct stream *stream);

/* After FILL_END, with the window used up: goes on behind compressed data, if it was in any. */
bool stream_leave_compressed(struct stream *stream);

/* Frees the buffers. The descriptor stays open. */
void stream_clear(struct stream *stream);

#endif
