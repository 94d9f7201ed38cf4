#include "writer/chunk.h"

#include "format/checksum.h"

#include <string.h>

enum {
    CHUNKS_BETWEEN_HEADERS = 64,
    RECORD_PREFIX_SIZE = 3,
    TABLES_RECORD_SIZE = RECORD_PREFIX_SIZE + VARINT_MAX_SIZE + 3 * TABLE_COUNT,
};

void record_add_raw(struct record *record, const void *data, size_t size)
{
    if (size) {
        memcpy(record->fields + record->size, data, size);
        record->size += size;
        record_keep_zeros(record);
    }
}

void record_add_bytes(struct record *record, const void *data, size_t size)
{
    record_add(record, size);
    record_add_raw(record, data, size);
}

static void put_record(struct chunk_writer *writer, enum record_type type,
                       const struct record *record)
{
    writer->bytes[writer->size++] = (uint8_t)type;
    writer->size += varint_put(writer->bytes + writer->size, record->needed_size);
    memcpy(writer->bytes + writer->size, record->fields, record->needed_size);
    writer->size += record->needed_size;
}

static void put_header(struct chunk_writer *writer)
{
    const struct log_header *header = &writer->header;
    uint8_t fields[RECORD_OWN_SIZE + LOG_NAME_SIZE + LOG_COMMAND_SIZE + LOG_TITLE_SIZE];
    struct record record;
    record_begin_in(&record, fields);
    record_add(&record, FORMAT_MINOR);
    record_add(&record, header->process_key);
    record_add(&record, header->pid);
    record_add(&record, header->parent_pid);
    record_add(&record, header->start_monotonic_ns);
    record_add(&record, header->start_unix_ns);
    record_add(&record, header->hz);
    record_add(&record, header->tick_ns);
    record_add(&record, header->flags);
    record_add(&record, header->max_depth);
    record_add(&record, header->machine);
    record_add_bytes(&record, header->name, strnlen(header->name, sizeof header->name));
    record_add_bytes(&record, header->command, strnlen(header->command, sizeof header->command));
    record_add_bytes(&record, header->title, strnlen(header->title, sizeof header->title));
    put_record(writer, RECORD_HEADER, &record);
}

static void put_tables(struct chunk_writer *writer)
{
    struct record record;
    record_begin(&record);
    record_add(&record, writer->epoch);
    for (int table = 0; table < TABLE_COUNT; table++) {
        record_add(&record, writer->next_ids[table]);
    }
    put_record(writer, RECORD_TABLES, &record);
    writer->state.has_tables = true;
}

void chunk_begin_epoch(struct chunk_writer *writer)
{
    writer->epoch++;
    for (int table = 0; table < TABLE_COUNT; table++) {
        writer->next_ids[table] = table == TABLE_STACKS ? STACK_FIRST_ID : 1;
    }
    writer->is_header_due = true;
    writer->is_refused = false;
    writer->dropped = (struct log_totals){0};
}

void chunk_reserve(struct chunk_writer *writer, size_t size)
{
    size_t for_tables = writer->state.has_tables ? 0 : TABLES_RECORD_SIZE;
    if (writer->size + for_tables + size > sizeof writer->bytes) {
        chunk_finish(writer, false);
    }
    if (writer->size == 0) {
        writer->size = CHUNK_FRAME_SIZE;
        if (writer->is_header_due || writer->number % CHUNKS_BETWEEN_HEADERS == 0) {
            put_header(writer);
            writer->is_header_due = false;
        }
    }
}

void chunk_append(struct chunk_writer *writer, enum record_type type, const struct record *record)
{
    chunk_reserve(writer, RECORD_PREFIX_SIZE + record->needed_size);
    if (!writer->state.has_tables && type != RECORD_NOTE && type != RECORD_END) {
        put_tables(writer);
    }
    put_record(writer, type, record);
}

uint32_t chunk_define(struct chunk_writer *writer, enum table_kind table,
                      const struct record *record, uint32_t count)
{
    chunk_append(writer, (enum record_type)(RECORD_STRING + table), record);
    writer->next_ids[table] += count;
    return writer->next_ids[table] - 1;
}

static void seal(struct chunk_writer *writer)
{
    uint8_t *frame = writer->bytes;
    size_t payload_size = writer->size - CHUNK_FRAME_SIZE;
    for (size_t i = 0; i < CHUNK_MARKER_SIZE; i++) {
        frame[i] = (uint8_t)FORMAT_MARKER[i];
    }
    frame[CHUNK_MAJOR_OFFSET] = FORMAT_MAJOR;
    fixed_put(frame + CHUNK_LENGTH_OFFSET, payload_size, sizeof(uint16_t));
    fixed_put(frame + CHUNK_RECORDING_OFFSET, writer->header.recording_id, sizeof(uint64_t));
    fixed_put(frame + CHUNK_NUMBER_OFFSET, writer->number, sizeof(uint32_t));
    fixed_put(frame + CHUNK_CHECKSUM_OFFSET, chunk_checksum(frame, payload_size), sizeof(uint32_t));
}

void chunk_finish(struct chunk_writer *writer, bool is_last)
{
    if (writer->size == 0) {
        return;
    }
    if (!writer->is_refused) {
        seal(writer);
        writer->is_refused =
            !writer->sink.take(writer->sink.context, writer->bytes, writer->size, is_last);
    }
    if (writer->is_refused) {
        writer->dropped.samples += writer->state.totals.samples;
        writer->dropped.cpu_us += writer->state.totals.cpu_us;
        writer->dropped.wait_us += writer->state.totals.wait_us;
        writer->dropped.allocated_bytes += writer->state.totals.allocated_bytes;
        writer->dropped.allocations += writer->state.totals.allocations;
        writer->dropped.counted_spans += writer->state.totals.counted_spans;
        writer->dropped.kept_spans += writer->state.totals.kept_spans;
        if (writer->state.totals.longest_kept_ns > writer->dropped.longest_kept_ns) {
            writer->dropped.longest_kept_ns = writer->state.totals.longest_kept_ns;
        }
    } else {
        writer->number++;
    }
    writer->size = 0;
    writer->state = (struct chunk_state){0};
}
