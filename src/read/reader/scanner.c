#include "reader/scanner.h"

#include "format/checksum.h"
#include "format/format.h"
#include "format/numbers.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* An endless input that is no log must not be searched for ever. */
    MAX_BYTES_BEFORE_FIRST_CHUNK = 16 << 20,
    /* Bytes that may go into failed checksums, for each byte of input. */
    WASTE_PER_BYTE = 64,
};

enum verdict { WHOLE_CHUNK, PARTIAL_CHUNK, NO_CHUNK };

static size_t payload_size_of(const uint8_t *frame)
{
    return (size_t)fixed_get(frame + CHUNK_LENGTH_OFFSET, sizeof(uint16_t));
}

static enum verdict examine(struct scanner *scanner, const uint8_t *bytes, size_t size)
{
    if (memcmp(bytes, FORMAT_MARKER, size < CHUNK_MARKER_SIZE ? size : CHUNK_MARKER_SIZE) != 0) {
        return NO_CHUNK;
    }
    if (size < CHUNK_FRAME_SIZE || size < CHUNK_FRAME_SIZE + payload_size_of(bytes)) {
        return PARTIAL_CHUNK;
    }
    size_t payload_size = payload_size_of(bytes);
    bool is_wasteful =
        scanner->wasted_checksum_bytes / WASTE_PER_BYTE > scanner->offset + CHUNK_MAX_PAYLOAD;
    if (is_wasteful && payload_size > CHUNK_WRITTEN_SIZE) {
        return NO_CHUNK;
    }
    uint64_t checksum = fixed_get(bytes + CHUNK_CHECKSUM_OFFSET, sizeof(uint32_t));
    if (checksum != chunk_checksum(bytes, payload_size)) {
        scanner->wasted_checksum_bytes += payload_size;
        return NO_CHUNK;
    }
    return WHOLE_CHUNK;
}

static void consume(struct scanner *scanner, size_t size)
{
    stream_window(&scanner->stream)->start += size;
    scanner->offset += size;
    scanner->stream.reporter->summary.bytes += size;
}

static bool may_start_something(uint8_t byte)
{
    return byte == (uint8_t)FORMAT_MARKER[0] || byte == GZIP_FIRST_BYTE || byte == ZSTD_FIRST_BYTE;
}

/* Skips to the next byte that could start a chunk or compressed data. */
static void skip_damage(struct scanner *scanner, enum verdict verdict)
{
    struct window *window = stream_window(&scanner->stream);
    const uint8_t *bytes = window->bytes + window->start;
    size_t repeated_size = stream_repeated_size(&scanner->stream);
    size_t size = 1;
    while (size < window_size(window) && size != repeated_size &&
           !may_start_something(bytes[size])) {
        size++;
    }
    if (repeated_size > 0) {
        window->start += size;
        return;
    }
    if (scanner->damage_size == 0) {
        scanner->damage_is_cut_chunk = verdict == PARTIAL_CHUNK;
    }
    size_t room = sizeof scanner->first_bytes - scanner->first_size;
    if (!scanner->has_chunk) {
        memcpy(scanner->first_bytes + scanner->first_size, bytes, size < room ? size : room);
        scanner->first_size += size < room ? size : room;
    }
    scanner->damage_size += size;
    consume(scanner, size);
}

static void report_damage(struct scanner *scanner, bool is_at_end)
{
    uint64_t size = scanner->damage_size;
    if (size == 0) {
        return;
    }
    struct reporter *reporter = scanner->stream.reporter;
    scanner->damage_size = 0;
    reporter->summary.damaged_bytes += size;
    if (is_at_end && scanner->damage_is_cut_chunk) {
        report_warning(reporter, "%s is cut short: the chunk at offset %" PRIu64 " is incomplete",
                       scanner->stream.name, scanner->offset - size);
    } else {
        report_warning(reporter, "%s is damaged: skipped %" PRIu64 " byte%s at offset %" PRIu64,
                       scanner->stream.name, size, size == 1 ? "" : "s", scanner->offset - size);
    }
}

static int refuse_input(const struct scanner *scanner)
{
    if (scanner->first_size == 0 && scanner->stream.decoded_until > 0) {
        return fail_because(EILSEQ, "%s cannot be decompressed as far as its first chunk",
                            scanner->stream.name);
    }
    return fail_because(scanner->first_size ? EILSEQ : ENODATA, "%s %s", scanner->stream.name,
                        diagnose(scanner->first_bytes, scanner->first_size));
}

static bool is_hopeless(const struct scanner *scanner)
{
    return !scanner->has_chunk &&
           (scanner->offset > MAX_BYTES_BEFORE_FIRST_CHUNK ||
            diagnose_other_format(scanner->first_bytes, scanner->first_size));
}

static bool looks_like_log(const struct scanner *scanner)
{
    size_t size = scanner->first_size < CHUNK_MARKER_SIZE ? scanner->first_size : CHUNK_MARKER_SIZE;
    return scanner->has_chunk ||
           (size > 0 && memcmp(scanner->first_bytes, FORMAT_MARKER, size) == 0);
}

/* A followed file has no end, so it is judged by what it holds so far. */
static int await_more(const struct scanner *scanner)
{
    bool is_other_file =
        scanner->stream.may_grow && scanner->first_size > 0 && !looks_like_log(scanner);
    return is_other_file ? refuse_input(scanner) : PROF_NEXT_AGAIN;
}

static int finish(struct scanner *scanner)
{
    if (!looks_like_log(scanner)) {
        return refuse_input(scanner);
    }
    report_damage(scanner, true);
    return PROF_NEXT_END;
}

static int take_chunk(struct scanner *scanner, const uint8_t *frame, struct chunk *chunk)
{
    if (frame[CHUNK_MAJOR_OFFSET] != FORMAT_MAJOR) {
        return fail_because(EPROTONOSUPPORT,
                            "%s has format version %u at offset %" PRIu64
                            ", but this libprof reads version %d; use a libprof that matches",
                            scanner->stream.name, frame[CHUNK_MAJOR_OFFSET], scanner->offset,
                            FORMAT_MAJOR);
    }
    report_damage(scanner, false);
    *chunk = (struct chunk){
        .input_name = scanner->stream.name,
        .offset = scanner->offset,
        .origin = scanner->origin,
        .recording_id = fixed_get(frame + CHUNK_RECORDING_OFFSET, sizeof(uint64_t)),
        .number = (uint32_t)fixed_get(frame + CHUNK_NUMBER_OFFSET, sizeof(uint32_t)),
        .payload = frame + CHUNK_FRAME_SIZE,
        .size = payload_size_of(frame),
    };
    scanner->has_chunk = true;
    consume(scanner, CHUNK_FRAME_SIZE + chunk->size);
    return PROF_NEXT_EVENT;
}

/* Passes what is no chunk: into it if it is compressed, else over it. */
static int pass_other_bytes(struct scanner *scanner, enum verdict verdict)
{
    int entered = stream_enter_compressed(&scanner->stream, scanner->damage_size > 0);
    if (entered != 0) {
        return entered;
    }
    skip_damage(scanner, verdict);
    return is_hopeless(scanner) ? refuse_input(scanner) : 0;
}

int scanner_next(struct scanner *scanner, struct chunk *chunk)
{
    struct stream *stream = &scanner->stream;
    for (;;) {
        const struct window *window = stream_window(stream);
        size_t size = window_size(window);
        enum verdict verdict =
            size ? examine(scanner, window->bytes + window->start, size) : PARTIAL_CHUNK;
        if (verdict == WHOLE_CHUNK) {
            return take_chunk(scanner, window->bytes + window->start, chunk);
        }
        if (!scanner->is_at_end && (verdict == PARTIAL_CHUNK || size < STREAM_MAGIC_SIZE)) {
            int filled = stream_fill(stream);
            if (filled < 0 || filled == FILL_AGAIN) {
                return filled < 0 ? filled : await_more(scanner);
            }
            scanner->is_at_end = filled == FILL_END;
            continue;
        }
        if (size == 0 && !stream_leave_compressed(stream)) {
            return finish(scanner);
        }
        int result = size ? pass_other_bytes(scanner, verdict) : 0;
        if (result < 0) {
            return result;
        }
        if (stream_window(stream) != window) {
            scanner->is_at_end = false;
        }
    }
}
