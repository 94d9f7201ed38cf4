#include "cli/rewriter.h"

#include "base/hash.h"
#include "base/table.h"
#include "format/span_buckets.h"
#include "text/hexadecimal.h"
#include "writer/encoder.h"

#include <string.h>
#include <sys/random.h>

struct rewriter {
    FILE *out;
    uint64_t next_id;
    struct table recordings;
    struct table modules;
    struct table functions;
    struct log_frame frames[FORMAT_MAX_FRAMES + 1];
    struct log_bucket buckets[FORMAT_MAX_BUCKETS];
    uint8_t tags[(FORMAT_MAX_REGIONS + 2 * FORMAT_MAX_LABELS) * (1 + UINT8_MAX)];
};

struct recording_row {
    const struct prof_recording_info *recording;
    struct encoder *encoder; /* NULL once it has ended */
};

struct module_row {
    const struct prof_module *module;
    struct log_module converted;
};

struct function_row {
    const struct prof_function *function;
    uint64_t start;
    struct log_function converted;
};

struct rewriter *rewriter_new(FILE *out)
{
    struct rewriter *rewriter = pool_alloc(1, sizeof *rewriter);
    rewriter->out = out;
    return getrandom(&rewriter->next_id, sizeof rewriter->next_id, 0) < 0 ? NULL : rewriter;
}

static bool write_chunk(void *out, const uint8_t *chunk, size_t size, bool is_last)
{
    (void)is_last;
    fwrite(chunk, 1, size, out); /* the stream remembers a failure */
    return true;
}

static struct encoder *begin_recording(struct rewriter *rewriter,
                                       const struct prof_recording_info *recording)
{
    /* Its chunks are new, so it needs a new id. The process key and the events' numbers stay, so
     * that a sample still counts once beside the original. */
    struct log_header header = {
        .recording_id = hash_number(rewriter->next_id++),
        .process_key = recording->process_key,
        .start_monotonic_ns = (uint64_t)recording->start_monotonic_ns,
        .start_unix_ns = (uint64_t)recording->start_ns,
        .pid = recording->pid,
        .parent_pid = recording->parent_pid,
        .hz = recording->hz,
        .tick_ns = recording->tick_ns,
        .flags =
            (recording->has_modes ? HEADER_MODES : 0U) | (recording->is_wall ? HEADER_WALL : 0U) |
            (recording->is_outside ? HEADER_OUTSIDE : 0U) |
            (recording->has_heap ? HEADER_HEAP : 0U) | (recording->has_spans ? HEADER_SPANS : 0U) |
            (recording->is_chosen_threads ? HEADER_CHOSEN_THREADS : 0U),
        .max_depth = recording->max_depth,
        .machine = recording->machine,
    };
    snprintf(header.name, sizeof header.name, "%s", recording->name);
    snprintf(header.command, sizeof header.command, "%s", recording->command);
    struct encoder *encoder = pool_alloc(1, sizeof *encoder);
    encoder_init(encoder, &header, (struct chunk_sink){write_chunk, rewriter->out});
    encoder_flush(encoder); /* keeps the recordings in their order */
    return encoder;
}

static const struct log_module *convert_module(struct rewriter *rewriter,
                                               const struct prof_module *module)
{
    struct module_row *row = table_row(&rewriter->modules, &module, sizeof(void *), sizeof *row);
    struct log_module *converted = &row->converted;
    if (converted->path) {
        return converted;
    }
    *converted = (struct log_module){
        .key = module->id,
        .path = module->path,
        .bias = module->load_bias,
        .start = module->start_address,
        .end = module->end_address,
        .flags = module->lacked_file ? MODULE_LACKED_FILE : 0,
    };
    converted->build_id_size = (uint32_t)hexadecimal_parse(module->build_id, converted->build_id);
    return converted;
}

static const struct log_function *convert_function(struct rewriter *rewriter,
                                                   const struct prof_frame *frame, uint64_t start)
{
    const struct prof_function *function = frame->function;
    struct function_row key = {.function = function, .start = start};
    struct function_row *row =
        table_row(&rewriter->functions, &key, offsetof(struct function_row, converted), sizeof key);
    if (row->converted.key) {
        return &row->converted;
    }
    row->converted = (struct log_function){
        .key = rewriter->functions.count,
        .kind = (enum function_kind)function->kind,
        .module = function->module ? convert_module(rewriter, function->module) : NULL,
        .name = frame->symbol[0] ? frame->symbol : NULL,
        .file = function->file[0] ? function->file : NULL,
        .start = start,
        .line = function->line,
        .unwind_gap = (enum unwind_gap)function->unwind_gap,
        .other_names = function->other_names[0] ? function->other_names : NULL,
    };
    return &row->converted;
}

static void convert_stack(struct rewriter *rewriter, const struct prof_stack *stack,
                          struct log_stack *converted)
{
    *converted =
        (struct log_stack){.frames = rewriter->frames, .is_truncated = stack->is_truncated};
    for (; stack && stack->frame->function->kind != PROF_CODE_MARKER; stack = stack->caller) {
        const struct prof_frame *frame = stack->frame;
        bool is_script = frame->function->kind == PROF_CODE_SCRIPT;
        uint64_t position = is_script ? frame->line : frame->offset;
        position = position <= INT32_MAX ? position : 0;
        const struct log_function *function =
            convert_function(rewriter, frame, is_script ? 0 : frame->address - position);
        rewriter->frames[converted->depth++] =
            (struct log_frame){function, (uint32_t)position, frame->is_return_address};
    }
}

static uint8_t *put_tag_text(uint8_t *end, const char *text)
{
    end[0] = (uint8_t)strnlen(text, UINT8_MAX);
    return mempcpy(end + 1, text, end[0]);
}

static struct log_context convert_tags(struct rewriter *rewriter, const struct prof_event *event)
{
    const struct prof_tags *tags = event->tags;
    uint8_t *end = rewriter->tags;
    for (uint32_t i = 0; i < tags->region_count; i++) {
        end = put_tag_text(end, tags->regions[i]);
    }
    for (uint32_t i = 0; i < tags->label_count; i++) {
        end = put_tag_text(put_tag_text(end, tags->labels[i].key), tags->labels[i].value);
    }
    return (struct log_context){rewriter->tags, (uint32_t)(end - rewriter->tags),
                                tags->region_count, event->span_ids};
}

static void convert_span(const struct prof_span *span, struct log_event *converted)
{
    converted->type = RECORD_SPAN;
    converted->span = (struct log_span){span->id, span->length_ns, span->paused_ns,
                                        (span->was_sampled ? SPAN_SAMPLED : 0U) |
                                            (span->began_earlier ? SPAN_BEGAN_EARLIER : 0U) |
                                            (span->is_unfinished ? SPAN_UNFINISHED : 0U)};
}

static void convert_counts(struct rewriter *rewriter, const struct prof_span_counts *counts,
                           struct log_event *converted)
{
    converted->type = RECORD_SPAN_COUNTS;
    converted->counts = (struct log_span_counts){
        .period_us = counts->period_ns / 1000,
        .total_ns = counts->total_ns,
        .max_ns = counts->max_ns,
        .threshold_us = counts->threshold_ns / 1000,
        .dropped = counts->dropped,
        .longest_dropped_ns = counts->longest_dropped_ns,
        .uncounted = counts->uncounted,
        .buckets = rewriter->buckets,
        .bucket_count = counts->bucket_count,
    };
    for (uint32_t i = 0; i < counts->bucket_count; i++) {
        rewriter->buckets[i] = (struct log_bucket){span_bucket_of(counts->bucket_lengths_ns[i]),
                                                   (uint32_t)counts->bucket_counts[i]};
    }
}

static void end_recording(struct recording_row *row, uint32_t reason, uint64_t time_ns)
{
    if (reason == PROF_END_NONE) {
        encoder_flush(row->encoder);
    } else {
        encoder_end(row->encoder, time_ns, (enum end_reason)reason);
    }
    encoder_release(row->encoder);
    pool_free(row->encoder);
    row->encoder = NULL;
}

static void convert_heap_event(const struct prof_event *event, struct log_event *converted)
{
    switch (event->type) {
    case PROF_EVENT_ALLOCATION:
    case PROF_EVENT_LIVE:
        converted->type = RECORD_ALLOCATION;
        converted->block.size = event->size;
        converted->block.bytes = event->bytes;
        converted->block.is_carried = event->type == PROF_EVENT_LIVE;
        converted->block.age_ns = event->age_ns;
        break;
    case PROF_EVENT_MEMORY:
        converted->type = RECORD_MEMORY;
        converted->memory.resident = event->resident_bytes;
        converted->memory.anonymous = event->anonymous_bytes;
        converted->memory.live = event->bytes;
        break;
    case PROF_EVENT_FREE:
        converted->type = RECORD_FREE;
        break;
    case PROF_EVENT_CENSUS:
        converted->type = RECORD_CENSUS;
        break;
    default:
        break;
    }
}

void rewriter_add(struct rewriter *rewriter, const struct prof_event *event)
{
    struct recording_row *row =
        table_row(&rewriter->recordings, &event->recording, sizeof(void *), sizeof *row);
    row->encoder = row->encoder ? row->encoder : begin_recording(rewriter, event->recording);
    struct encoder *encoder = row->encoder;
    encoder_set_title(encoder, event->recording->title);
    if (event->type == PROF_EVENT_BEGIN) {
        return;
    }
    const struct log_header *header = &encoder->writer.header;
    uint64_t time_ns =
        header->start_monotonic_ns + ((uint64_t)event->time_ns - header->start_unix_ns);
    if (event->type == PROF_EVENT_END) {
        end_recording(row, event->code, time_ns);
        return;
    }
    struct log_thread thread = {.serial = event->thread->serial, .tid = event->thread->tid};
    snprintf(thread.name, sizeof thread.name, "%s", event->thread->name);
    struct log_event converted = {
        .type = (enum record_type)(RECORD_SAMPLE + (event->type - PROF_EVENT_SAMPLE)),
        .time_ns = time_ns,
        .weight_us = (event->type == PROF_EVENT_WAIT ? event->wait_ns : event->cpu_ns) / 1000,
        .number = event->number,
        .thread = thread.tid || thread.serial ? &thread : NULL,
        .context = convert_tags(rewriter, event),
        .wait = {(enum wait_state)event->code, event->holder_tid, event->age_ns / 1000,
                 event->lock_address, event->is_on_disk},
        .is_in_kernel = event->mode == PROF_MODE_KERNEL,
        .loss = {(enum loss_reason)event->code, event->samples, event->wait_ns / 1000},
        .note = {(enum note_code)event->code, event->value, event->text},
    };
    convert_heap_event(event, &converted);
    if (event->stack) {
        convert_stack(rewriter, event->stack, &converted.stack);
    } else if (event->span) {
        convert_span(event->span, &converted);
    } else if (event->counts) {
        convert_counts(rewriter, event->counts, &converted);
    }
    encoder_add(encoder, &converted);
}

void rewriter_finish(struct rewriter *rewriter)
{
    for (uint32_t i = 0; i < rewriter->recordings.count; i++) {
        struct recording_row *row = rewriter->recordings.rows[i];
        if (row->encoder) {
            end_recording(row, PROF_END_NONE, 0);
        }
    }
}
