/* Whatever the encoder is given, the reader gives back, before and after prof merge. */
#include "base/hash.h"
#include "support/command.h"
#include "support/log_reading.h"
#include "support/scratch.h"
#include "support/test.h"

#include <inttypes.h>
#include <stdio.h>

enum { SEEDS = 25, EVENTS = 1500, RECORDINGS = 3, MODULES = 4, FUNCTIONS = 60, MAX_DEPTH = 700 };

static uint64_t random_state;

static uint64_t random_below(uint64_t bound)
{
    return hash_number(++random_state) % bound;
}

/* As often small as large. */
static uint64_t random_of_bits(unsigned bits)
{
    return random_below(UINT64_C(1) << random_below(bits + 1));
}

static void random_text(char *text, size_t room)
{
    size_t size = 1 + random_of_bits(15) % (room - 1);
    for (size_t i = 0; i < size; i++) {
        text[i] = (char)(1 + random_below(UINT8_MAX));
    }
    text[size] = '\0';
}

static struct log_module modules[MODULES];
static struct log_function functions[FUNCTIONS];

static void invent_code(void)
{
    static char paths[MODULES][200];
    static char names[FUNCTIONS][FORMAT_MAX_STRING + 1];
    for (uint32_t i = 0; i < MODULES; i++) {
        random_text(paths[i], sizeof paths[i]);
        modules[i] = (struct log_module){i,        (uint32_t)random_below(FORMAT_MAX_BUILD_ID + 1),
                                         paths[i], random_of_bits(63),
                                         i,        random_of_bits(63)};
        for (size_t at = 0; at < FORMAT_MAX_BUILD_ID; at++) {
            modules[i].build_id[at] = (uint8_t)random_of_bits(8);
        }
    }
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        random_text(names[i], i % 10 ? 40 : sizeof names[i]);
        enum function_kind kind = (enum function_kind)random_below(3);
        functions[i] = (struct log_function){.key = i, .kind = kind, .name = names[i]};
        if (kind == FUNCTION_SCRIPT) {
            functions[i].file = paths[i % MODULES];
            functions[i].line = (uint32_t)random_of_bits(32);
        } else {
            functions[i].module = kind == FUNCTION_NATIVE ? &modules[i % MODULES] : NULL;
            functions[i].start = random_of_bits(63);
        }
    }
}

/* Both sides boil an event down to one number, by the same steps. */
static void mix(uint64_t *digest, uint64_t value)
{
    *digest = hash_number(*digest + value + 1);
}

static void mix_text(uint64_t *digest, const char *text)
{
    mix(digest, hash_bytes(0, text ? text : "", text ? strlen(text) : 0));
}

static void mix_written_frame(uint64_t *digest, const struct log_frame *frame)
{
    const struct log_function *function = frame->function;
    mix_text(digest, function->name);
    mix_text(digest, function->file);
    mix(digest, function->kind);
    mix(digest, function->line);
    mix(digest, function->start + frame->position);
    mix(digest, frame->is_return_address);
    if (function->module) {
        char build_id[2 * FORMAT_MAX_BUILD_ID + 1] = "";
        for (size_t i = 0; i < function->module->build_id_size; i++) {
            sprintf(build_id + 2 * i, "%02x", function->module->build_id[i]);
        }
        mix_text(digest, function->module->path);
        mix_text(digest, build_id);
        mix(digest, function->module->bias);
        mix(digest, function->module->end);
    }
}

static void mix_read_frame(uint64_t *digest, const struct prof_frame *frame)
{
    const struct prof_function *function = frame->function;
    mix_text(digest, function->symbol);
    mix_text(digest, function->file);
    mix(digest, function->kind);
    mix(digest, function->line);
    mix(digest, frame->address + frame->line);
    mix(digest, frame->is_return_address);
    if (function->module) {
        mix_text(digest, function->module->path);
        mix_text(digest, function->module->build_id);
        mix(digest, function->module->load_bias);
        mix(digest, function->module->end_address);
    }
}

static void invent_stack(struct log_stack *stack, uint64_t *digest)
{
    static struct log_frame frames[MAX_DEPTH];
    static uint32_t depth;
    /* Like real ones, it mostly shares its outer frames with the one before. */
    uint32_t kept = (uint32_t)random_below(depth + 1);
    depth = 1 + (uint32_t)random_of_bits(random_below(50) ? 4 : 10) % MAX_DEPTH;
    for (uint32_t i = kept; i < depth; i++) {
        frames[MAX_DEPTH - 1 - i] =
            (struct log_frame){&functions[random_below(FUNCTIONS)],
                               (uint32_t)random_of_bits(random_below(9) ? 1 : 31), random_below(2)};
    }
    *stack = (struct log_stack){frames + MAX_DEPTH - depth, depth, random_below(8) == 0};
    for (struct log_frame *frame = frames + MAX_DEPTH - depth; frame < frames + MAX_DEPTH;
         frame++) {
        frame->is_return_address &= frame->function->kind != FUNCTION_SCRIPT;
        mix_written_frame(digest, frame);
    }
    mix(digest, stack->is_truncated);
}

static void invent_origin(struct test_recording *recording, uint64_t *digest)
{
    static const char *const regions[] = {"", "a", "a/b", "b/a/\xff"};
    char labels[32] = "";
    if (random_below(2)) {
        snprintf(labels, sizeof labels, "id=%" PRIu64, random_of_bits(20));
    }
    if (random_below(4) == 0) {
        test_set_thread(recording, 1 + (uint32_t)random_below(5), random_below(2) ? "x" : "");
        test_set_tags(recording, regions[random_below(COUNT_OF(regions))], labels);
        recording->number = random_of_bits(40);
    }
    mix(digest, recording->thread.tid);
    mix_text(digest, recording->thread.name);
    mix(digest, recording->context.region_count);
    const uint8_t *text = recording->context.text;
    for (size_t at = 0; at < recording->context.size; at += 1U + text[at]) {
        mix(digest, hash_bytes(0, text + at + 1, text[at]));
    }
}

static uint64_t write_event(struct test_recording *recording)
{
    uint64_t digest = 0;
    struct log_event event = {
        .type = (enum record_type)(RECORD_SAMPLE + (random_below(2) ? 0 : random_below(4))),
        .weight_us = random_below(2) ? 4000 : 1 + random_of_bits(32),
    };
    if (event.type == RECORD_WAIT) {
        event.wait.state = (enum wait_state)(1 + random_below(3));
        event.wait.holder_tid = (uint32_t)random_of_bits(32);
        event.wait.age_us = random_of_bits(40);
        event.wait.lock_address = random_of_bits(63);
    } else if (event.type == RECORD_LOSS) {
        event.loss.reason = (enum loss_reason)(1 + random_below(19));
        event.loss.samples = random_of_bits(20);
        event.loss.wait_us = random_of_bits(30);
    }
    if (event.type <= RECORD_WAIT) {
        invent_stack(&event.stack, &digest);
    }
    invent_origin(recording, &digest);
    recording->time_us = random_of_bits(40);
    uint64_t values[] = {event.type - RECORD_SAMPLE,
                         recording->time_us + event.weight_us,
                         recording->number,
                         event.weight_us,
                         event.wait.state + event.loss.reason,
                         event.wait.holder_tid,
                         event.wait.age_us,
                         event.wait.lock_address,
                         event.loss.samples,
                         event.loss.wait_us};
    mix(&digest, hash_bytes(0, values, sizeof values));
    test_event(recording, NULL, event);
    return digest;
}

static uint64_t digest_of_read_event(const struct prof_event *event)
{
    uint64_t digest = 0;
    bool is_wait = event->type == PROF_EVENT_WAIT;
    bool is_loss = event->type == PROF_EVENT_LOSS;
    if (event->type <= PROF_EVENT_WAIT) {
        for (const struct prof_stack *stack = event->stack;
             stack && stack->frame->function->kind != PROF_CODE_MARKER; stack = stack->caller) {
            mix_read_frame(&digest, stack->frame);
        }
        mix(&digest, event->stack->is_truncated);
    }
    mix(&digest, event->thread->tid);
    mix_text(&digest, event->thread->name);
    mix(&digest, event->tags->region_count);
    for (uint32_t i = 0; i < event->tags->region_count; i++) {
        mix_text(&digest, event->tags->regions[i]);
    }
    for (uint32_t i = 0; i < event->tags->label_count; i++) {
        mix_text(&digest, event->tags->labels[i].key);
        mix_text(&digest, event->tags->labels[i].value);
    }
    uint64_t values[] = {event->type - PROF_EVENT_SAMPLE,
                         ((uint64_t)event->time_ns - TEST_START_NS) / 1000,
                         event->number,
                         (is_wait ? event->wait_ns : event->cpu_ns) / 1000,
                         event->code,
                         event->holder_tid,
                         event->age_ns / 1000,
                         event->lock_address,
                         is_loss ? event->samples : 0,
                         is_loss ? event->wait_ns / 1000 : 0};
    mix(&digest, hash_bytes(0, values, sizeof values));
    return digest;
}

static uint64_t expected[RECORDINGS][EVENTS];
static size_t expected_counts[RECORDINGS];

static void write_random_log(const char *path)
{
    struct test_log log = {0};
    struct test_recording *recordings[RECORDINGS];
    invent_code();
    for (size_t r = 0; r < RECORDINGS; r++) {
        recordings[r] = test_recording_begin(&log, "", NULL);
        recordings[r]->encoder.ids_per_epoch = 20 + (uint32_t)random_of_bits(16);
        test_flush(recordings[r]);
        expected_counts[r] = 0;
    }
    for (int i = 0; i < EVENTS; i++) {
        size_t r = random_below(RECORDINGS);
        expected[r][expected_counts[r]++] = write_event(recordings[r]);
        if (random_below(40) == 0) {
            (random_below(8) ? test_flush : test_end_segment)(recordings[r]);
        }
    }
    for (size_t r = 0; r < RECORDINGS; r++) {
        test_recording_end(recordings[r]);
    }
    test_log_save(&log, path);
}

static void assert_holds_expected(const char *path, uint64_t seed)
{
    prof_reader *reader;
    require(prof_reader_open(path, PROF_READ_WAITS | PROF_READ_DUPLICATES, &reader) == 0);
    size_t counts[RECORDINGS] = {0};
    const struct prof_event *event;
    while (prof_reader_next(reader, &event) == PROF_NEXT_EVENT) {
        size_t r = event->recording->number - 1;
        require(r < RECORDINGS && counts[r] < EVENTS);
        if (event->stack && digest_of_read_event(event) != expected[r][counts[r]++]) {
            fail_msg("seed %" PRIu64 ", %s: event %zu of recording %zu differs", seed, path,
                     counts[r], r + 1);
        }
    }
    assert_memory_equal(counts, expected_counts, sizeof counts);
    assert_int_equal(prof_reader_summarize(reader)->warnings, 0);
    prof_reader_close(reader);
}

TEST(random_events_come_back_unchanged)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        random_state = seed << 32;
        write_random_log("random.log");
        assert_holds_expected("random.log", seed);
        run_ok(PROF_PROGRAM " merge -o merged.log random.log");
        assert_holds_expected("merged.log", seed);
    }
}

TEST(samples_in_any_order_and_any_overlap_count_once)
{
    enum { NUMBERS = 300 };
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        random_state = seed << 32;
        bool is_written[NUMBERS] = {0};
        uint64_t distinct = 0;
        struct test_log log = {0};
        for (int r = 0; r < 100; r++) {
            struct test_recording *recording = test_recording_begin(&log, "", NULL);
            recording->number = 1 + random_below(NUMBERS);
            for (uint64_t left = random_of_bits(4); left && recording->number < NUMBERS; left--) {
                distinct += !is_written[recording->number];
                is_written[recording->number] = true;
                test_sample(recording, "main", 1);
            }
            test_recording_end(recording);
        }
        assert_int_equal(read_test_log(&log, 0)->totals.samples, distinct);
        test_log_clear(&log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_events_come_back_unchanged),
        cmocka_unit_test(samples_in_any_order_and_any_overlap_count_once),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
