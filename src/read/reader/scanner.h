/* Finds the whole chunks in one input, and finds its footing after damage. */
#ifndef PROF_READER_SCANNER_H
#define PROF_READER_SCANNER_H

#include "reader/diagnose.h"
#include "reader/stream.h"

/* What an input's place says about a recording that breaks off in it. */
struct chunk_origin {
    bool is_in_directory; /* so the segments after it should be there too */
    bool is_open_segment;
    bool has_writer;
};

/* Valid until the scanner's next call. */
struct chunk {
    const char *input_name;
    uint64_t offset;
    struct chunk_origin origin;
    uint64_t recording_id;
    uint32_t number;
    const uint8_t *payload;
    size_t size;
};

struct scanner {
    struct stream stream;
    struct chunk_origin origin;

    uint64_t offset;
    bool has_chunk;
    bool is_at_end;       /* the window holds all that is left */
    uint64_t damage_size; /* of the bytes skipped just before `offset` */
    bool damage_is_cut_chunk;
    uint64_t wasted_checksum_bytes;
    size_t first_size;
    uint8_t first_bytes[DIAGNOSE_SIZE];
};

/* Returns a prof_next, where an event is a chunk. -ENODATA and -EILSEQ say that it is no log. */
int scanner_next(struct scanner *scanner, struct chunk *chunk);

#endif
