#include "reader/decoder.h"

#include "base/clock.h"

#include <inttypes.h>

void decoder_init(struct decoder *decoder, unsigned flags, struct store *store,
                  struct reporter *reporter, struct filter *filter)
{
    *decoder = (struct decoder){
        .flags = flags,
        .store = store,
        .reporter = reporter,
        .filter = filter,
        .blank_event = {.text = ""},
        .began_ns = (int64_t)clock_read(CLOCK_REALTIME),
        .namer = {.flags = flags,
                  .store = store,
                  .debug_info = {.store = store, .reporter = reporter}},
    };
    decoder->namer.debug_info.wants_lines = flags & (PROF_READ_LINES | PROF_READ_INLINES);
    decoder->event_context = &decoder->no_context;
    reporter->summary.totals = &decoder->totals;
}

void decoder_clear(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->recordings.count; i++) {
        struct recording *recording = decoder->recordings.items[i];
        epoch_discard(decoder, recording);
        range_set_clear(&recording->chunks);
    }
    for (size_t i = 0; i < decoder->histories.count; i++) {
        struct thread_history *history = decoder->histories.items[i];
        range_set_clear(&history->waits);
        range_set_clear(&history->others);
        range_set_clear(&history->spans);
    }
    list_clear(&decoder->recordings);
    list_clear(&decoder->taken_recordings);
    list_clear(&decoder->histories);
    number_map_clear(&decoder->recordings_by_id);
    intern_clear(&decoder->histories_by_thread);
    span_table_clear(&decoder->spans.table);
    code_namer_clear(&decoder->namer);
    perf_maps_clear(&decoder->perf_maps);
    arena_clear(&decoder->arena);
    heap_ledger_clear(&decoder->ledger);
    free(decoder->note_text);
}

static void skip_malformed(struct decoder *decoder, const uint8_t *record)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    size_t size = (size_t)(cursor->records.end - record);
    decoder->reporter->summary.damaged_bytes += size;
    report_warning(decoder->reporter,
                   "%s is damaged: the chunk at offset %" PRIu64
                   " has a bad record of type %u; skipped its last %zu bytes",
                   cursor->chunk.input_name, cursor->chunk.offset, *record, size);
    cursor->records.at = cursor->records.end;
}

static int read_record(struct decoder *decoder, uint8_t type, struct fields *fields)
{
    if (type == RECORD_HEADER) {
        return recording_read_header(decoder, fields);
    }
    const struct recording *recording = decoder->cursor.recording;
    /* A header that is yet to come may change what the filters make of the recording. */
    bool is_ignored = !recording->is_taken && recording->info.has_header && type != RECORD_END;
    if (RECORD_IS_ABOUT_HEAP(type)) {
        return decoder->filter->has_slower_than
                   ? DECODED_NOTHING
                   : heap_event_read(decoder, (enum record_type)type, fields);
    }
    if (!is_ignored && (type == RECORD_SPAN || type == RECORD_SPAN_COUNTS)) {
        return decoder->cursor.has_tables ? span_event_read(decoder, (enum record_type)type, fields)
                                          : DECODED_MALFORMED;
    }
    if (is_ignored || type < RECORD_HEADER || type > RECORD_END) {
        return DECODED_NOTHING;
    }
    if (type == RECORD_TABLES) {
        return epoch_read_tables(decoder, fields);
    }
    if (type < RECORD_NOTE && !decoder->cursor.has_tables) {
        return DECODED_MALFORMED;
    }
    if (type < RECORD_SELECT) {
        return epoch_define(decoder, (enum table_kind)(type - RECORD_STRING), fields);
    }
    return type == RECORD_SELECT ? event_read_select(decoder, fields)
                                 : event_read(decoder, (enum record_type)type, fields);
}

static int read_next_record(struct decoder *decoder)
{
    struct fields *records = &decoder->cursor.records;
    const uint8_t *record = records->at++;
    bool has_length = fields_left(records) > 0;
    struct fields fields = field_bytes(records);
    int result =
        has_length && !records->is_bad ? read_record(decoder, *record, &fields) : DECODED_MALFORMED;
    if (result == DECODED_MALFORMED) {
        skip_malformed(decoder, record);
        return DECODED_NOTHING;
    }
    return result;
}

/* Reaching a sample's stack misses the cache twice. In a short loop, those misses overlap. */
static void prefetch_stacks(struct chunk_cursor *cursor)
{
    enum { RECORDS_AHEAD = 64 };
    const struct epoch *epoch = cursor->recording->epoch;
    struct fields records = cursor->records;
    uint64_t ids[RECORDS_AHEAD];
    size_t count = 0;
    for (int i = 0; i < RECORDS_AHEAD && fields_left(&records) > 0; i++) {
        uint8_t type = *records.at++;
        struct fields fields = field_bytes(&records);
        if (type == RECORD_SAMPLE) {
            field_number(&fields); /* its time */
            ids[count++] = field_number(&fields);
        }
    }
    cursor->prefetched_until = records.at;
    for (size_t i = 0; epoch && i < count; i++) {
        const char *stack = list_get(&epoch->tables[TABLE_STACKS].by_id, ids[i]);
        if (stack) {
            __builtin_prefetch(stack + offsetof(struct prof_stack, is_truncated));
            __builtin_prefetch(stack + offsetof(struct stored_stack, loaded_ns));
        }
    }
}

int decoder_begin_chunk(struct decoder *decoder, const struct chunk *chunk)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    *cursor = (struct chunk_cursor){.chunk = *chunk, .context = &decoder->no_context};
    decoder->no_context.is_taken = filter_takes_tags(decoder->filter, &decoder->no_context.tags);
    bool is_new;
    int error = recording_admit_chunk(decoder, chunk, &is_new);
    if (error < 0 || !is_new) {
        return error;
    }
    cursor->records = (struct fields){chunk->payload, chunk->payload + chunk->size, false};
    cursor->prefetched_until = chunk->payload;
    cursor->thread = &cursor->recording->process;
    if (chunk->size > 0 && chunk->payload[0] == RECORD_HEADER) {
        error = read_next_record(decoder);
    }
    if (error < 0 || cursor->recording->process.info) {
        return error;
    }
    return recording_assume_header(decoder);
}

int decoder_next(struct decoder *decoder)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    int result = DECODED_NOTHING;
    while (result == DECODED_NOTHING && (cursor->recording || decoder->spans.table.released)) {
        if (decoder->spans.table.released) {
            result = event_give_released(decoder);
            continue;
        }
        if (cursor->recording->is_taken && !cursor->recording->has_begun) {
            return recording_begin(decoder);
        }
        if (cursor->records.at == cursor->records.end) {
            break;
        }
        if (cursor->records.at >= cursor->prefetched_until) {
            prefetch_stacks(cursor);
        }
        result = read_next_record(decoder);
    }
    return result;
}
