/* Packs records into chunks and hands each finished chunk to a sink. */
#ifndef PROF_WRITER_CHUNK_H
#define PROF_WRITER_CHUNK_H

#include "format/log_event.h"
#include "format/numbers.h"

enum {
    /* Fits in a chunk after a header and a tables record. */
    RECORD_MAX_SIZE = 3072,
    /* Enough for a dozen numbers, or a module with its build id. */
    RECORD_OWN_SIZE = 128,
};

/* Takes a whole chunk, or returns false and takes none of it. `is_last` marks a chunk with an end
 * record, for which a sink keeps room. */
struct chunk_sink {
    bool (*take)(void *context, const uint8_t *chunk, size_t size, bool is_last);
    void *context;
};

/* It is small since records are also made on the host's threads, whose stacks may be nearly full.
 */
struct record {
    size_t size;
    size_t needed_size; /* without the zeros at its end, which readers supply */
    uint8_t *fields;
    uint8_t own_fields[RECORD_OWN_SIZE];
};

/* What a stretch of the log stands for. */
struct log_totals {
    uint64_t samples;
    uint64_t cpu_us; /* of samples and losses */
    uint64_t wait_us;
    uint64_t allocated_bytes;
    uint64_t allocations;
    uint64_t counted_spans;
    uint64_t kept_spans;
    uint64_t longest_kept_ns;
};

/* What the records in one chunk are relative to. */
struct chunk_state {
    bool has_tables;
    int64_t time_us;
    uint64_t thread_id;
    uint64_t context_id;
    uint64_t event_number;
    uint64_t sample_weight_us;
    uint64_t heap_time_ns;
    uint64_t block_number;
    uint64_t span_time_ns;
    uint64_t span_number;
    uint64_t span_id;
    struct log_totals totals;
};

struct chunk_writer {
    struct log_header header;
    struct chunk_sink sink;
    uint64_t epoch;
    uint32_t next_ids[TABLE_COUNT];
    uint32_t number;
    bool is_header_due;
    bool is_refused;           /* the sink refused a chunk, so this epoch cannot go on */
    struct log_totals dropped; /* of all chunks since then */
    struct chunk_state state;
    size_t size; /* 0: no chunk is begun */
    uint8_t bytes[CHUNK_WRITTEN_SIZE];
};

/* For a record that may outgrow RECORD_OWN_SIZE. */
static inline void record_begin_in(struct record *record, uint8_t *fields)
{
    record->size = 0;
    record->needed_size = 0;
    record->fields = fields;
}

static inline void record_begin(struct record *record)
{
    record_begin_in(record, record->own_fields);
}

static inline void record_add(struct record *record, uint64_t value)
{
    record->size += varint_put(record->fields + record->size, value);
    if (value) {
        record->needed_size = record->size;
    }
}

/* Keeps the zeros at the end, for a record that ends in a list. */
static inline void record_keep_zeros(struct record *record)
{
    record->needed_size = record->size;
}

void record_add_raw(struct record *record, const void *data, size_t size);
void record_add_bytes(struct record *record, const void *data, size_t size);

/* Starts an epoch, forgetting any refusal. The chunk before must have been finished. */
void chunk_begin_epoch(struct chunk_writer *writer);

/* Ensures that records of `size` bytes in all, types and lengths included, go into one chunk. */
void chunk_reserve(struct chunk_writer *writer, size_t size);

void chunk_append(struct chunk_writer *writer, enum record_type type, const struct record *record);

/* Appends a record that defines `count` entries of a table, and returns the last one's id. */
uint32_t chunk_define(struct chunk_writer *writer, enum table_kind table,
                      const struct record *record, uint32_t count);

/* Hands over the chunk that is begun, if any. */
void chunk_finish(struct chunk_writer *writer, bool is_last);

#endif
