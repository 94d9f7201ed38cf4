#include "support/log_builder.h"

#include "base/hash.h"
#include "format/checksum.h"
#include "support/scratch.h"
#include "support/test.h"

#include <elf.h>
#include <stdio.h>

enum { FUNCTION_SIZE = 256, POSITION = 8 };

static const struct log_module module = {
    .key = 1,
    .path = "/bin/app",
    .bias = 0x555500000000,
    .end = 0x10000000,
    .build_id_size = 4,
    .build_id = {0xde, 0xad, 0xbe, 0xef},
};

void test_log_append(struct test_log *log, const void *bytes, size_t size)
{
    if (!log->bytes || log->size + size > log->capacity) {
        log->capacity = 2 * (log->size + size) + 1;
        uint8_t *larger = realloc(log->bytes, log->capacity);
        require(larger);
        log->bytes = larger;
    }
    memcpy(log->bytes + log->size, bytes, size);
    log->size += size;
}

void test_log_add_chunk(struct test_log *log, uint8_t major, uint64_t recording_id, uint32_t number,
                        const void *payload, size_t size)
{
    require(size <= CHUNK_MAX_PAYLOAD);
    uint8_t frame[CHUNK_FRAME_SIZE] = FORMAT_MARKER;
    frame[CHUNK_MAJOR_OFFSET] = major;
    fixed_put(frame + CHUNK_LENGTH_OFFSET, size, sizeof(uint16_t));
    fixed_put(frame + CHUNK_RECORDING_OFFSET, recording_id, sizeof recording_id);
    fixed_put(frame + CHUNK_NUMBER_OFFSET, number, sizeof number);
    uint32_t checksum = crc32c(crc32c(0, frame, CHUNK_CHECKSUM_OFFSET), payload, size);
    fixed_put(frame + CHUNK_CHECKSUM_OFFSET, checksum, sizeof checksum);
    test_log_append(log, frame, sizeof frame);
    test_log_append(log, payload, size);
    log->chunk_count++;
}

void test_log_clear(struct test_log *log)
{
    free(log->bytes);
    *log = (struct test_log){0};
}

void test_log_save(struct test_log *log, const char *path)
{
    write_file(path, log->bytes, log->size);
    test_log_clear(log);
}

static bool take_chunk(void *context, const uint8_t *chunk, size_t size, bool is_last)
{
    (void)is_last;
    struct test_recording *recording = context;
    test_log_append(recording->log, chunk, size);
    recording->log->chunk_count++;
    return true;
}

struct log_header test_header(void)
{
    static uint64_t count;
    return (struct log_header){
        .recording_id = hash_number(++count),
        .process_key = 1,
        .start_monotonic_ns = 1000000000,
        .start_unix_ns = TEST_START_NS,
        .pid = TEST_PID,
        .parent_pid = 1,
        .hz = 250,
        .tick_ns = 4000000,
        .max_depth = 512,
        .machine = EM_X86_64,
        .command = "/bin/app --work",
    };
}

struct test_recording *test_recording_begin(struct test_log *log, const char *name,
                                            const struct log_header *header)
{
    struct test_recording *recording = calloc(1, sizeof *recording);
    require(recording);
    struct log_header named = header ? *header : test_header();
    snprintf(named.name, sizeof named.name, "%s", name);
    recording->log = log;
    encoder_init(&recording->encoder, &named, (struct chunk_sink){take_chunk, recording});
    test_set_thread(recording, named.pid, "main");
    return recording;
}

static uint64_t now_ns(const struct test_recording *recording)
{
    return recording->encoder.writer.header.start_monotonic_ns + 1000 * recording->time_us;
}

void test_flush(struct test_recording *recording)
{
    encoder_flush(&recording->encoder);
}

void test_end_segment(struct test_recording *recording)
{
    encoder_end(&recording->encoder, now_ns(recording), END_SEGMENT);
}

static void free_recording(struct test_recording *recording)
{
    encoder_release(&recording->encoder);
    for (uint32_t i = 0; i < recording->function_count; i++) {
        free((char *)recording->functions[i].name);
    }
    free(recording);
}

void test_recording_end(struct test_recording *recording)
{
    encoder_end(&recording->encoder, now_ns(recording), END_STOPPED);
    free_recording(recording);
}

void test_recording_abandon(struct test_recording *recording)
{
    test_flush(recording);
    free_recording(recording);
}

void test_set_thread(struct test_recording *recording, uint32_t tid, const char *name)
{
    recording->thread = (struct log_thread){.serial = tid, .tid = tid};
    snprintf(recording->thread.name, sizeof recording->thread.name, "%s", name);
}

static uint32_t add_tag_texts(struct test_recording *recording, const char *text,
                              const char *separators)
{
    uint32_t count = 0;
    for (; *text; count++) {
        size_t size = strcspn(text, separators);
        require(size <= UINT8_MAX && recording->context.size + size < TEST_MAX_TAGS_SIZE);
        uint8_t *end = recording->context_text + recording->context.size;
        end[0] = (uint8_t)size;
        memcpy(end + 1, text, size);
        recording->context.size += (uint32_t)size + 1;
        text += size + (text[size] != '\0');
    }
    return count;
}

void test_set_tags(struct test_recording *recording, const char *regions, const char *labels)
{
    recording->context = (struct log_context){.text = recording->context_text};
    recording->context.region_count = add_tag_texts(recording, regions, "/");
    require(add_tag_texts(recording, labels, "=,") % 2 == 0);
}

static struct log_function describe_function(const char *name, size_t size)
{
    /* The address follows from the name, so that all recordings agree on it. */
    uint64_t start = hash_bytes(0, name, size) % (module.end / FUNCTION_SIZE) * FUNCTION_SIZE;
    if (strncmp(name, "js:", 3) == 0) {
        return (struct log_function){
            .kind = FUNCTION_JIT, .name = strndup(name + 3, size - 3), .start = start};
    }
    if (strncmp(name, "lua:", 4) == 0) {
        return (struct log_function){.kind = FUNCTION_SCRIPT,
                                     .name = strndup(name + 4, size - 4),
                                     .file = "app.lua",
                                     .line = 3};
    }
    bool is_nameless = size == 1 && name[0] == '-';
    return (struct log_function){.module = &module,
                                 .name = strndup(name, is_nameless ? 0 : size),
                                 .start = is_nameless ? 0x4b0 : start};
}

static const struct log_function *find_function(struct test_recording *recording, const char *name,
                                                size_t size)
{
    struct log_function wanted = describe_function(name, size);
    require(wanted.name);
    for (uint32_t i = 0; i < recording->function_count; i++) {
        const struct log_function *known = &recording->functions[i];
        if (known->kind == wanted.kind && strcmp(known->name, wanted.name) == 0) {
            free((char *)wanted.name);
            return known;
        }
    }
    require(recording->function_count < TEST_MAX_FUNCTIONS);
    wanted.key = ++recording->function_count;
    recording->functions[wanted.key - 1] = wanted;
    return &recording->functions[wanted.key - 1];
}

/* Valid until the next call. */
static struct log_stack parse_stack(struct test_recording *recording, const char *text)
{
    enum { MAX_DEPTH = 2 * FORMAT_MAX_FRAMES };
    static struct log_frame frames[MAX_DEPTH];
    struct log_stack stack = {.is_truncated = strncmp(text, "?;", 2) == 0};
    for (text += stack.is_truncated ? 2 : 0; *text;) {
        size_t size = strcspn(text, ";");
        require(++stack.depth <= MAX_DEPTH);
        frames[MAX_DEPTH - stack.depth] =
            (struct log_frame){find_function(recording, text, size), POSITION, text[size] != '\0'};
        text += size + (text[size] != '\0');
    }
    stack.frames = frames + MAX_DEPTH - stack.depth;
    return stack;
}

void test_event(struct test_recording *recording, const char *stack, struct log_event event)
{
    recording->time_us += event.weight_us;
    event.time_ns = now_ns(recording);
    event.thread = &recording->thread;
    event.context = recording->context;
    if ((event.type < RECORD_THREAD_END || RECORD_IS_ABOUT_HEAP(event.type)) && recording->number) {
        event.number = recording->number++;
    }
    if (stack) {
        event.stack = parse_stack(recording, stack);
    }
    encoder_add(&recording->encoder, &event);
}

void test_sample(struct test_recording *recording, const char *stack, uint64_t weight_us)
{
    test_event(recording, stack, (struct log_event){.type = RECORD_SAMPLE, .weight_us = weight_us});
}

void test_wait(struct test_recording *recording, const char *stack, uint64_t duration_us)
{
    test_event(recording, stack,
               (struct log_event){.type = RECORD_WAIT,
                                  .weight_us = duration_us,
                                  .wait = {.state = WAIT_BLOCKED, .age_us = duration_us}});
}

void test_loss(struct test_recording *recording, enum loss_reason reason, uint64_t weight_us)
{
    test_event(recording, NULL,
               (struct log_event){.type = RECORD_LOSS,
                                  .weight_us = weight_us,
                                  .loss = {reason, reason < LOSS_FIRST_UNSAMPLED}});
}
