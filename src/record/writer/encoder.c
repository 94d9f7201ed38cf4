#include "writer/encoder.h"

#include "writer/span_records.h"

#include <string.h>

enum {
    /* Bounds the encoder's memory, and leaves room for one more event under FORMAT_MAX_IDS. */
    DEFAULT_IDS_PER_EPOCH = 190000,
    SELECT_AND_EVENT_SIZE = 128,
};

void encoder_init(struct encoder *encoder, const struct log_header *header, struct chunk_sink sink)
{
    memset(encoder, 0, sizeof *encoder);
    encoder->writer.header = *header;
    encoder->writer.sink = sink;
    encoder->definitions.writer = &encoder->writer;
    encoder->ids_per_epoch = DEFAULT_IDS_PER_EPOCH;
    encoder->latest_ns = header->start_monotonic_ns;
    chunk_begin_epoch(&encoder->writer);
}

void encoder_release(struct encoder *encoder)
{
    definitions_clear(&encoder->definitions);
}

static void begin_epoch(struct encoder *encoder)
{
    definitions_clear(&encoder->definitions);
    chunk_begin_epoch(&encoder->writer);
}

void encoder_set_title(struct encoder *encoder, const char *title)
{
    struct chunk_writer *writer = &encoder->writer;
    if (strncmp(writer->header.title, title, LOG_TITLE_SIZE - 1) != 0) {
        chunk_finish(writer, false);
        memset(writer->header.title, 0, LOG_TITLE_SIZE);
        memcpy(writer->header.title, title, strnlen(title, LOG_TITLE_SIZE - 1));
        writer->is_header_due = true;
    }
}

static void count_event(struct log_totals *totals, const struct log_event *event)
{
    if (event->type == RECORD_SAMPLE) {
        totals->samples++;
        totals->cpu_us += event->weight_us;
    } else if (event->type == RECORD_WAIT) {
        totals->wait_us += event->weight_us;
    } else if (event->type == RECORD_LOSS) {
        totals->samples += event->loss.samples;
        totals->cpu_us += event->weight_us;
        totals->wait_us += event->loss.wait_us;
    } else if (event->type == RECORD_ALLOCATION && !event->block.is_carried && event->block.size) {
        totals->allocated_bytes += event->block.bytes;
        totals->allocations += (event->block.bytes + event->block.size / 2) / event->block.size;
    } else if (is_span_record(event->type)) {
        span_records_count(totals, event);
    }
}

static void add_time(struct chunk_writer *writer, struct record *record, uint64_t time_ns)
{
    int64_t time_us = (int64_t)(time_ns - writer->header.start_monotonic_ns) / 1000;
    record_add(record, zigzag_encode(time_us - writer->state.time_us));
    writer->state.time_us = time_us;
}

static void select_thread(struct chunk_writer *writer, uint64_t thread_id, uint64_t number,
                          uint64_t context_id)
{
    struct chunk_state *state = &writer->state;
    if (state->thread_id == thread_id && state->event_number == number &&
        state->context_id == context_id) {
        return;
    }
    struct record record;
    record_begin(&record);
    record_add(&record, thread_id);
    record_add(&record, number);
    record_add(&record, context_id);
    chunk_append(writer, RECORD_SELECT, &record);
    state->thread_id = thread_id;
    state->event_number = number;
    state->context_id = context_id;
}

static void add_event_fields(struct chunk_state *state, struct record *record,
                             const struct log_event *event, uint32_t stack_id)
{
    switch (event->type) {
    case RECORD_SAMPLE:
        record_add(record, stack_id);
        record_add(record, event->weight_us == state->sample_weight_us ? 0 : event->weight_us);
        record_add(record, event->is_in_kernel);
        state->sample_weight_us = event->weight_us;
        break;
    case RECORD_WAIT:
        record_add(record, stack_id);
        record_add(record, event->weight_us);
        record_add(record, event->wait.state);
        record_add(record, event->wait.age_us);
        record_add(record, event->wait.holder_tid);
        record_add(record, event->wait.lock_address);
        record_add(record, event->wait.is_on_disk);
        break;
    case RECORD_LOSS:
        record_add(record, event->weight_us);
        record_add(record, event->loss.reason);
        record_add(record, event->loss.samples);
        record_add(record, event->loss.wait_us);
        break;
    case RECORD_OVERHEAD:
        record_add(record, event->weight_us);
        break;
    default:
        break;
    }
}

static void write_thread_event(struct encoder *encoder, const struct log_event *event)
{
    struct chunk_writer *writer = &encoder->writer;
    bool has_stack = event->type == RECORD_SAMPLE || event->type == RECORD_WAIT;
    uint32_t stack_id = has_stack ? define_stack(&encoder->definitions, &event->stack) : 0;
    uint32_t context_id = define_context(&encoder->definitions, &event->context);
    uint32_t thread_id = define_thread(&encoder->definitions, event->thread);

    bool has_span_ids = has_stack && event->context.span_ids;
    chunk_reserve(writer,
                  SELECT_AND_EVENT_SIZE + (has_span_ids ? span_ids_most_size(&event->context) : 0));
    select_thread(writer, thread_id, event->number, context_id);
    struct record record;
    record_begin_in(&record, encoder->definitions.text_fields);
    add_time(writer, &record, event->time_ns);
    add_event_fields(&writer->state, &record, event, stack_id);
    if (has_span_ids) {
        span_ids_add(&writer->state, &record, &event->context);
    }
    chunk_append(writer, event->type, &record);
    if (event->number && event->type != RECORD_THREAD_END) {
        writer->state.event_number++;
    }
    count_event(&writer->state.totals, event);
}

static void write_note(struct encoder *encoder, const struct log_event *event)
{
    struct chunk_writer *writer = &encoder->writer;
    size_t text_size = event->note.text ? strnlen(event->note.text, LOG_MAX_NOTE) : 0;
    chunk_reserve(writer, SELECT_AND_EVENT_SIZE + text_size);
    struct record record;
    record_begin_in(&record, encoder->definitions.text_fields);
    add_time(writer, &record, event->time_ns);
    record_add(&record, event->note.code);
    record_add(&record, event->note.value);
    record_add_bytes(&record, event->note.text, text_size);
    chunk_append(writer, RECORD_NOTE, &record);
}

/* These have steps of their own in time and number, since a reader of format 1.0 skips them. */
static void write_heap_event(struct encoder *encoder, const struct log_event *event)
{
    struct chunk_writer *writer = &encoder->writer;
    struct chunk_state *state = &writer->state;
    bool has_block = event->type == RECORD_ALLOCATION && event->number;
    uint32_t stack_id = has_block ? define_stack(&encoder->definitions, &event->stack) : 0;
    uint32_t context_id = define_context(&encoder->definitions, &event->context);
    uint32_t thread_id = define_thread(&encoder->definitions, event->thread);

    chunk_reserve(writer, SELECT_AND_EVENT_SIZE);
    struct record record;
    record_begin(&record);
    uint64_t time_ns = event->time_ns - writer->header.start_monotonic_ns;
    record_add(&record, zigzag_encode((int64_t)(time_ns - state->heap_time_ns)));
    state->heap_time_ns = time_ns;
    if (event->type == RECORD_MEMORY) {
        record_add(&record, event->memory.resident);
        record_add(&record, event->memory.anonymous);
        record_add(&record, event->memory.live);
    } else {
        record_add(&record, zigzag_encode((int64_t)(event->number - state->block_number)));
        state->block_number = event->number;
    }
    if (event->type == RECORD_ALLOCATION) {
        record_add(&record, event->block.size);
        record_add(&record, event->block.bytes);
        record_add(&record, stack_id);
        record_add(&record, thread_id);
        record_add(&record, context_id);
        record_add(&record, event->block.is_carried ? 1 + event->block.age_ns : 0);
        record_add(&record, event->loss.reason);
    }
    chunk_append(writer, event->type, &record);
    count_event(&state->totals, event);
}

struct log_event lost_allocations(uint64_t time_ns, enum loss_reason reason, uint64_t bytes,
                                  uint64_t count)
{
    return (struct log_event){
        .type = RECORD_ALLOCATION,
        .time_ns = time_ns,
        .loss.reason = reason,
        .block = {.size = count && bytes >= count ? bytes / count : bytes, .bytes = bytes},
    };
}

void encoder_add(struct encoder *encoder, const struct log_event *event)
{
    struct chunk_writer *writer = &encoder->writer;
    if (event->type == RECORD_SAMPLE && event->weight_us == 0) {
        return; /* the format has no way to say this, and it stands for nothing */
    }
    if (event->time_ns > encoder->latest_ns) {
        encoder->latest_ns = event->time_ns;
    }
    if (definitions_are_full(&encoder->definitions, encoder->ids_per_epoch)) {
        chunk_finish(writer, false);
        if (!writer->is_refused) {
            begin_epoch(encoder);
        }
    }
    if (writer->is_refused) {
        count_event(&writer->dropped, event);
    } else if (event->type == RECORD_NOTE) {
        write_note(encoder, event);
    } else if (RECORD_IS_ABOUT_HEAP(event->type)) {
        write_heap_event(encoder, event);
    } else if (is_span_record(event->type)) {
        span_records_write(&encoder->definitions, event);
    } else {
        write_thread_event(encoder, event);
    }
}

/* Begins a chunk that says what was dropped. Returns that amount. */
static struct log_totals restart_with_loss(struct encoder *encoder)
{
    chunk_finish(&encoder->writer, false);
    struct log_totals dropped = encoder->writer.dropped;
    begin_epoch(encoder);
    if (dropped.cpu_us || dropped.wait_us) {
        struct log_event loss = {
            .type = RECORD_LOSS,
            .time_ns = encoder->latest_ns,
            .weight_us = dropped.cpu_us,
            .loss = {LOSS_OUTPUT_FULL, dropped.samples, dropped.wait_us},
        };
        write_thread_event(encoder, &loss);
    }
    if (dropped.allocated_bytes) {
        struct log_event loss = lost_allocations(encoder->latest_ns, LOSS_OUTPUT_FULL,
                                                 dropped.allocated_bytes, dropped.allocations);
        write_heap_event(encoder, &loss);
    }
    span_records_write_dropped(&encoder->definitions, &dropped, encoder->latest_ns);
    return dropped;
}

static void note_reported(struct encoder *encoder, struct log_totals reported)
{
    if (!encoder->writer.is_refused) {
        encoder->lost.samples += reported.samples;
        encoder->lost.cpu_us += reported.cpu_us;
        encoder->lost.wait_us += reported.wait_us;
    }
}

void encoder_flush(struct encoder *encoder)
{
    struct chunk_writer *writer = &encoder->writer;
    struct log_totals reported = {0};
    if (writer->is_refused) {
        reported = restart_with_loss(encoder);
    }
    if (writer->is_header_due) {
        chunk_reserve(writer, 0);
    }
    chunk_finish(writer, false);
    note_reported(encoder, reported);
}

void encoder_end(struct encoder *encoder, uint64_t time_ns, enum end_reason reason)
{
    struct chunk_writer *writer = &encoder->writer;
    struct log_totals reported = {0};
    chunk_reserve(writer, SELECT_AND_EVENT_SIZE);
    if (writer->is_refused) {
        reported = restart_with_loss(encoder);
        chunk_reserve(writer, SELECT_AND_EVENT_SIZE);
    }
    struct record record;
    record_begin(&record);
    add_time(writer, &record, time_ns);
    record_add(&record, reason);
    chunk_append(writer, RECORD_END, &record);
    chunk_finish(writer, true);
    note_reported(encoder, reported);
    if (!writer->is_refused) {
        begin_epoch(encoder);
    }
}
