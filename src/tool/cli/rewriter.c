#include "cli/rewriter.h"

#include "base/arena.h"
#include "base/hash.h"
#include "writer/encoder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

struct rewriter {
    FILE *out;
    uint64_t next_id;
    struct arena arena;
    struct number_map encoders;  /* by the number of the recording */
    struct number_map modules;   /* by id */
    struct number_map functions; /* by a hash of the id and the start address */
    struct log_frame frames[FORMAT_MAX_FRAMES + 1];
    uint8_t tags[(FORMAT_MAX_REGIONS + 2 * FORMAT_MAX_LABELS) * (1 + UINT8_MAX)];
};

static void *find(const struct number_map *map, uint64_t key)
{
    return (void *)(uintptr_t)number_map_get(map, key);
}

static void *add(struct rewriter *rewriter, struct number_map *map, uint64_t key, size_t size)
{
    void *object = arena_alloc(&rewriter->arena, size);
    return object && number_map_put(map, key, (uintptr_t)object) ? object : NULL;
}

struct rewriter *rewriter_new(FILE *out)
{
    struct rewriter *rewriter = calloc(1, sizeof *rewriter);
    if (!rewriter || getrandom(&rewriter->next_id, sizeof rewriter->next_id, 0) < 0) {
        free(rewriter);
        return NULL;
    }
    rewriter->out = out;
    return rewriter;
}

static bool write_chunk(void *out, const uint8_t *chunk, size_t size, bool is_last)
{
    (void)is_last;
    fwrite(chunk, 1, size, out); /* the stream remembers a failure */
    return true;
}

static struct encoder *encoder_of(struct rewriter *rewriter,
                                  const struct prof_recording_info *recording)
{
    struct encoder *encoder = find(&rewriter->encoders, recording->number);
    if (encoder) {
        return encoder;
    }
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
        .flags = (recording->is_wall ? HEADER_WALL : 0U) |
                 (recording->is_chosen_threads ? HEADER_CHOSEN_THREADS : 0U),
        .max_depth = recording->max_depth,
        .machine = recording->machine,
    };
    snprintf(header.name, sizeof header.name, "%s", recording->name);
    snprintf(header.command, sizeof header.command, "%s", recording->command);
    encoder = malloc(sizeof *encoder);
    if (!encoder || !number_map_put(&rewriter->encoders, recording->number, (uintptr_t)encoder)) {
        free(encoder);
        return NULL;
    }
    encoder_init(encoder, &header, (struct chunk_sink){write_chunk, rewriter->out});
    encoder_flush(encoder); /* keeps the recordings in their order */
    return encoder;
}

static const struct log_module *convert_module(struct rewriter *rewriter,
                                               const struct prof_module *module)
{
    struct log_module *converted = find(&rewriter->modules, module->id);
    if (converted ||
        !(converted = add(rewriter, &rewriter->modules, module->id, sizeof *converted))) {
        return converted;
    }
    *converted = (struct log_module){
        .key = module->id,
        .build_id_size = (uint32_t)strlen(module->build_id) / 2,
        .path = module->path,
        .bias = module->load_bias,
        .start = module->start_address,
        .end = module->end_address,
    };
    for (size_t i = 0; i < converted->build_id_size; i++) {
        char digits[] = {module->build_id[2 * i], module->build_id[2 * i + 1], '\0'};
        converted->build_id[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return converted;
}

static const struct log_function *
convert_function(struct rewriter *rewriter, const struct prof_function *function, uint64_t start)
{
    uint64_t key = hash_number(hash_number(function->id + 1U) ^ start);
    struct log_function *converted = find(&rewriter->functions, key);
    if (converted || !(converted = add(rewriter, &rewriter->functions, key, sizeof *converted))) {
        return converted;
    }
    *converted = (struct log_function){
        .key = (uint32_t)rewriter->functions.count,
        .kind = (enum function_kind)function->kind,
        .module = function->module ? convert_module(rewriter, function->module) : NULL,
        .name = function->symbol[0] ? function->symbol : NULL,
        .file = function->file[0] ? function->file : NULL,
        .start = start,
        .line = function->line,
    };
    return converted->module || !function->module ? converted : NULL;
}

static bool convert_stack(struct rewriter *rewriter, const struct prof_stack *stack,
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
            convert_function(rewriter, frame->function, is_script ? 0 : frame->address - position);
        if (!function) {
            return false;
        }
        rewriter->frames[converted->depth++] =
            (struct log_frame){function, (uint32_t)position, frame->is_return_address};
    }
    return true;
}

static uint8_t *put_tag_text(uint8_t *end, const char *text)
{
    end[0] = (uint8_t)strnlen(text, UINT8_MAX);
    return mempcpy(end + 1, text, end[0]);
}

static struct log_context convert_tags(struct rewriter *rewriter, const struct prof_tags *tags)
{
    uint8_t *end = rewriter->tags;
    for (uint32_t i = 0; i < tags->region_count; i++) {
        end = put_tag_text(end, tags->regions[i]);
    }
    for (uint32_t i = 0; i < tags->label_count; i++) {
        end = put_tag_text(put_tag_text(end, tags->labels[i].key), tags->labels[i].value);
    }
    return (struct log_context){rewriter->tags, (uint32_t)(end - rewriter->tags),
                                tags->region_count};
}

static void free_encoder(struct encoder *encoder)
{
    encoder_release(encoder);
    free(encoder);
}

static void end_recording(struct rewriter *rewriter, struct encoder *encoder,
                          const struct prof_event *event, uint64_t time_ns)
{
    number_map_remove(&rewriter->encoders, event->recording->number);
    if (event->code == PROF_END_NONE) {
        encoder_flush(encoder);
    } else {
        encoder_end(encoder, time_ns, (enum end_reason)event->code);
    }
    free_encoder(encoder);
}

bool rewriter_add(struct rewriter *rewriter, const struct prof_event *event)
{
    struct encoder *encoder = encoder_of(rewriter, event->recording);
    if (!encoder || event->type == PROF_EVENT_BEGIN) {
        return encoder != NULL;
    }
    const struct log_header *header = &encoder->writer.header;
    uint64_t time_ns =
        header->start_monotonic_ns + ((uint64_t)event->time_ns - header->start_unix_ns);
    if (event->type == PROF_EVENT_END) {
        end_recording(rewriter, encoder, event, time_ns);
        return true;
    }
    struct log_thread thread = {.serial = event->thread->serial, .tid = event->thread->tid};
    snprintf(thread.name, sizeof thread.name, "%s", event->thread->name);
    struct log_event converted = {
        .type = (enum record_type)(RECORD_SAMPLE + (event->type - PROF_EVENT_SAMPLE)),
        .time_ns = time_ns,
        .weight_us = (event->type == PROF_EVENT_WAIT ? event->wait_ns : event->cpu_ns) / 1000,
        .number = event->number,
        .thread = thread.tid || thread.serial ? &thread : NULL,
        .context = convert_tags(rewriter, event->tags),
        .wait = {(enum wait_state)event->code, event->holder_tid, event->age_ns / 1000,
                 event->lock_address},
        .loss = {(enum loss_reason)event->code, event->samples, event->wait_ns / 1000},
        .note = {(enum note_code)event->code, event->value, event->text},
    };
    if (event->stack && !convert_stack(rewriter, event->stack, &converted.stack)) {
        return false;
    }
    encoder_add(encoder, &converted);
    return true;
}

void rewriter_finish(struct rewriter *rewriter)
{
    for (size_t i = 0; i < rewriter->encoders.capacity; i++) {
        struct encoder *encoder = (struct encoder *)(uintptr_t)rewriter->encoders.entries[i].value;
        if (encoder) {
            encoder_flush(encoder);
            free_encoder(encoder);
        }
    }
    number_map_clear(&rewriter->encoders);
    number_map_clear(&rewriter->modules);
    number_map_clear(&rewriter->functions);
    arena_clear(&rewriter->arena);
    free(rewriter);
}
