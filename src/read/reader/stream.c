#include "reader/stream.h"

#include "format/numbers.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_SIZE = 256 * 1024,
    KEPT_SIZE = 1024 * 1024, /* of a member; decoders give up on foreign bytes well within that */
    WINDOW_CAPACITY = 2 * KEPT_SIZE,
    REWINDS_PER_BYTE = 4, /* so that no input takes quadratic time */
};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t raw_offset(const struct stream *stream)
{
    return stream->raw_bytes - window_size(&stream->raw);
}

/* How far back the raw window may be set. */
static size_t rewindable_size(const struct stream *stream)
{
    uint64_t size = stream->member ? raw_offset(stream) - stream->member_start : 0;
    return smaller(size, KEPT_SIZE);
}

/* Makes room for READ_SIZE more bytes, and keeps the `kept` ones before the unread ones. */
static bool make_room(struct window *window, size_t kept)
{
    if (!window->bytes && !(window->bytes = malloc(WINDOW_CAPACITY))) {
        return false;
    }
    if (kept == 0 || window->end + READ_SIZE > WINDOW_CAPACITY) {
        size_t dropped = window->start - kept;
        memmove(window->bytes, window->bytes + dropped, window->end - dropped);
        window->start -= dropped;
        window->end -= dropped;
    }
    window->capacity = smaller(window->end + READ_SIZE, WINDOW_CAPACITY);
    return true;
}

static ssize_t read_some(struct stream *stream, uint8_t *into, size_t room)
{
    if (stream->fd < 0) {
        size_t left = stream->memory_size - (size_t)stream->raw_bytes;
        size_t size = left < room ? left : room;
        if (size) {
            memcpy(into, stream->memory + stream->raw_bytes, size);
        }
        return (ssize_t)size;
    }
    if (stream->must_not_block && poll(&(struct pollfd){stream->fd, POLLIN, 0}, 1, 0) <= 0) {
        errno = EAGAIN;
        return -1;
    }
    ssize_t size;
    do {
        size = read(stream->fd, into, room);
    } while (size < 0 && errno == EINTR);
    /* A socket's peer may just die, which cuts the log short like any other end. */
    return size < 0 && errno == ECONNRESET ? 0 : size;
}

static int fill_raw(struct stream *stream)
{
    struct window *raw = &stream->raw;
    if (!make_room(raw, rewindable_size(stream))) {
        return fail_no_memory();
    }
    ssize_t size = read_some(stream, raw->bytes + raw->end, raw->capacity - raw->end);
    if (size < 0) {
        return errno == EAGAIN ? FILL_AGAIN : fail_from_errno("read", stream->name);
    }
    if (size == 0) {
        return stream->may_grow ? FILL_AGAIN : FILL_END;
    }
    raw->end += (size_t)size;
    stream->raw_bytes += (size_t)size;
    return FILL_MORE;
}

static const struct decompressor *recognise(const struct window *window, bool is_guess)
{
    if (window_size(window) < STREAM_MAGIC_SIZE) {
        return NULL;
    }
    uint64_t magic = fixed_get(window->bytes + window->start, STREAM_MAGIC_SIZE);
    if ((magic & 0xe0ffffff) == 0x088b1f) {
        return &gzip_decompressor;
    }
    bool is_skippable_frame = (magic & 0xfffffff0) == 0x184d2a50 && !is_guess;
    return magic == 0xfd2fb528 || is_skippable_frame ? &zstd_decompressor : NULL;
}

static int begin_member(struct stream *stream, bool is_guess)
{
    const struct decompressor *format = recognise(&stream->raw, is_guess);
    if (!format) {
        return 0;
    }
    if (!format->begin) {
        return fail_because(ENOTSUP,
                            "%s is compressed with %s, which this libprof was built without; "
                            "decompress it first",
                            stream->name, format->name);
    }
    stream->decompressor = format;
    stream->is_starved = stream->is_damaged = false;
    stream->is_guess = is_guess;
    stream->member_start = raw_offset(stream);
    stream->member = format->begin();
    return stream->member ? 1 : fail_no_memory();
}

static void end_member(struct stream *stream)
{
    stream->decompressor->end(stream->member);
    stream->member = NULL;
}

static void abandon_member(struct stream *stream, const char *fault)
{
    if (!stream->is_guess) {
        report_warning(stream->reporter, "%s: the %s data is %s", stream->name,
                       stream->decompressor->name, fault);
        stream->decoded_until = raw_offset(stream);
    }
    if (stream->rewound_bytes < REWINDS_PER_BYTE * stream->raw_bytes) {
        stream->rewound_bytes += rewindable_size(stream);
        stream->raw.start -= rewindable_size(stream);
    }
    end_member(stream);
    stream->is_damaged = true;
}

/* A chunk may go on in the next member, as it does in the output of parallel compressors. */
static int begin_next_member(struct stream *stream)
{
    if (stream->is_damaged) {
        return FILL_END;
    }
    while (window_size(&stream->raw) < STREAM_MAGIC_SIZE) {
        int filled = fill_raw(stream);
        if (filled != FILL_MORE) {
            return filled;
        }
    }
    return begin_member(stream, false);
}

/* Returns FILL_MORE if it got anywhere, even with no output. */
static int decompress_some(struct stream *stream)
{
    if (!stream->member) {
        return begin_next_member(stream);
    }
    size_t had = stream->plain.end;
    enum decompress_result result =
        stream->decompressor->step(stream->member, &stream->raw, &stream->plain);
    stream->is_guess &= stream->plain.end == had;
    if (result == DECOMPRESS_NO_DICTIONARY && !stream->is_guess) {
        return fail_because(ENOTSUP, "%s is compressed with a dictionary; decompress it first",
                            stream->name);
    }
    switch (result) {
    case DECOMPRESS_NO_MEMORY:
        return fail_no_memory();
    case DECOMPRESS_NO_DICTIONARY:
    case DECOMPRESS_DAMAGED:
        abandon_member(stream, "damaged");
        return FILL_MORE;
    case DECOMPRESS_DONE:
        end_member(stream);
        return FILL_MORE;
    case DECOMPRESS_MORE:
        break;
    }
    /* zstd takes a few calls that get nowhere for a fault, so it must not be polled. */
    stream->is_starved =
        window_size(&stream->raw) == 0 && stream->plain.end < stream->plain.capacity;
    return FILL_MORE;
}

static int fill_plain(struct stream *stream)
{
    if (!make_room(&stream->plain, 0)) {
        return fail_no_memory();
    }
    size_t had = window_size(&stream->plain);
    while (window_size(&stream->plain) == had) {
        int result = stream->member && stream->is_starved ? fill_raw(stream) : FILL_MORE;
        if (result == FILL_END) {
            abandon_member(stream, "cut short");
        } else if (result == FILL_MORE) {
            result = decompress_some(stream);
        }
        if (result != FILL_MORE) {
            return result;
        }
    }
    return FILL_MORE;
}

int stream_fill(struct stream *stream)
{
    return stream->decompressor ? fill_plain(stream) : fill_raw(stream);
}

int stream_enter_compressed(struct stream *stream, bool is_amid_damage)
{
    bool has_failed_here = stream->is_damaged && raw_offset(stream) == stream->member_start;
    return stream->decompressor || has_failed_here
               ? 0
               : begin_member(stream, is_amid_damage || stream_repeated_size(stream));
}

size_t stream_repeated_size(const struct stream *stream)
{
    bool is_repeating = !stream->decompressor && raw_offset(stream) < stream->decoded_until;
    return is_repeating ? stream->decoded_until - raw_offset(stream) : 0;
}

bool stream_leave_compressed(struct stream *stream)
{
    bool was_compressed = stream->decompressor != NULL;
    stream->decompressor = NULL;
    return was_compressed;
}

void stream_clear(struct stream *stream)
{
    if (stream->member) {
        end_member(stream);
    }
    free(stream->raw.bytes);
    free(stream->plain.bytes);
    stream->raw = stream->plain = (struct window){0};
}
