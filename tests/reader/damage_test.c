/* Logs that are cut, changed, made to harm, or no logs at all. */
#include "support/command.h"
#include "support/log_reading.h"
#include "support/scratch.h"
#include "support/test.h"

#include <errno.h>
#include <stdio.h>

enum { SAMPLES_PER_RECORDING = 12, RECORDINGS = 3 };

static const char *const stacks[] = {"main;a", "main;a;b", "main;c", "?;d"};

/* A sample's weight says which stack and label it must have. */
static struct test_log make_log(size_t recording_ends[RECORDINGS])
{
    struct test_log log = {0};
    for (int r = 0; r < RECORDINGS; r++) {
        struct test_recording *recording = test_recording_begin(&log, "cycle", NULL);
        for (int i = 0; i < SAMPLES_PER_RECORDING; i++) {
            unsigned weight = (unsigned)(r * SAMPLES_PER_RECORDING + i + 1);
            test_set_tags(recording, weight % 2 ? "odd" : "even", "");
            test_sample(recording, stacks[weight % COUNT_OF(stacks)], weight);
            if (i % 3 == 1) {
                test_flush(recording);
            }
        }
        test_recording_end(recording);
        recording_ends[r] = log.size;
    }
    return log;
}

struct outcome {
    int error;
    uint64_t warnings;
    uint64_t sampled; /* one bit for each weight */
};

static struct outcome read_and_verify(const uint8_t *bytes, size_t size)
{
    prof_reader *reader = open_test_log(&(struct test_log){(uint8_t *)bytes, .size = size}, 0);
    struct outcome outcome = {0};
    const struct prof_event *event;
    while ((outcome.error = prof_reader_next(reader, &event)) == PROF_NEXT_EVENT) {
        if (event->type != PROF_EVENT_SAMPLE) {
            continue;
        }
        uint64_t weight = event->cpu_ns / 1000;
        require(weight >= 1 && weight <= RECORDINGS * SAMPLES_PER_RECORDING);
        const char *stack = stacks[weight % COUNT_OF(stacks)];
        assert_string_equal(stack_text(event->stack), stack[0] == '?' ? "[truncated];d" : stack);
        assert_string_equal(event->tags->regions[0], weight % 2 ? "odd" : "even");
        assert_false(outcome.sampled >> (weight - 1) & 1);
        outcome.sampled |= UINT64_C(1) << (weight - 1);
    }
    outcome.warnings = prof_reader_summarize(reader)->warnings;
    prof_reader_close(reader);
    return outcome;
}

static uint64_t samples_of_recording(int index)
{
    return ((UINT64_C(1) << SAMPLES_PER_RECORDING) - 1) << index * SAMPLES_PER_RECORDING;
}

TEST(a_cut_at_any_byte_warns_unless_it_is_between_recordings)
{
    size_t ends[RECORDINGS];
    struct test_log log = make_log(ends);
    for (size_t size = 1; size <= log.size; size++) {
        struct outcome outcome = read_and_verify(log.bytes, size);
        assert_int_equal(outcome.error, 0);
        bool is_between = false;
        for (int r = 0; r < RECORDINGS && ends[r] <= size; r++) {
            is_between = ends[r] == size;
            assert_int_equal(outcome.sampled & samples_of_recording(r), samples_of_recording(r));
        }
        assert_int_equal(outcome.warnings == 0, is_between);
    }
    test_log_clear(&log);
}

TEST(any_changed_byte_warns_and_spares_the_other_recordings)
{
    static const uint8_t changes[] = {0x01, 0x80, 0xff};
    size_t ends[RECORDINGS];
    struct test_log log = make_log(ends);
    for (size_t i = 0; i < log.size * COUNT_OF(changes); i++) {
        size_t at = i / COUNT_OF(changes);
        log.bytes[at] ^= changes[i % COUNT_OF(changes)];
        struct outcome outcome = read_and_verify(log.bytes, log.size);
        log.bytes[at] ^= changes[i % COUNT_OF(changes)];
        assert_int_equal(outcome.error, 0);
        assert_true(outcome.warnings > 0);
        for (int r = 0; r < RECORDINGS; r++) {
            if (at >= ends[r] || (r > 0 && at < ends[r - 1])) {
                assert_int_equal(outcome.sampled & samples_of_recording(r),
                                 samples_of_recording(r));
            }
        }
    }
    test_log_clear(&log);
}

TEST(a_missing_chunk_costs_only_what_depended_on_it)
{
    struct test_log log = {0};
    struct test_log missing = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    test_sample(recording, "main;old", 1);
    test_flush(recording);
    recording->log = &missing;
    test_sample(recording, "main;gone", 10);
    test_flush(recording);
    recording->log = &log;
    test_sample(recording, "main;gone", 100);
    test_sample(recording, "main;gone;deeper", 100);
    test_sample(recording, "main;old", 1);
    test_sample(recording, "main;new", 5);
    test_recording_end(recording);
    const struct reading *reading = read_test_log(&log, 0);
    assert_string_equal(reading->stacks, "[lost] 200\nmain;new 5\nmain;old 2\n");
    assert_contains(reading->warnings, "recording 1 lacks 1 chunk\n");
    assert_int_equal(reading->totals.loss_ns[PROF_LOSS_DAMAGED], 200000);
    test_log_clear(&log);
    test_log_clear(&missing);
}

TEST(a_lost_header_costs_no_samples)
{
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    test_flush(recording);
    test_sample(recording, "main", 1);
    test_recording_end(recording);
    log.bytes[CHUNK_FRAME_SIZE] ^= 1;
    const struct reading *reading = read_test_log(&log, 0);
    assert_string_equal(reading->stacks, "main 1\n");
    assert_contains(reading->warnings, "the header of recording 1 is missing");
    test_log_clear(&log);
}

TEST(an_unknown_major_version_is_refused_by_name)
{
    struct test_log log = {0};
    test_log_add_chunk(&log, 1, 1, 0, "\1\0", 2);
    test_log_add_chunk(&log, 7, 2, 0, "\1\0", 2);
    prof_reader *reader = open_test_log(&log, 0);
    prof_profile *profile;
    assert_int_equal(prof_profile_load(reader, NULL, &profile), -EPROTONOSUPPORT);
    prof_reader_add_fd(reader, -1, NULL); /* changes the last error */
    const struct prof_event *event;
    assert_int_equal(prof_reader_next(reader, &event), -EPROTONOSUPPORT);
    assert_contains(prof_reader_last_error(), "version 7 at offset 26");
    assert_contains(prof_reader_last_error(), "reads version 1");
    prof_reader_close(reader);
    test_log_clear(&log);
}

#define HEADER_AND_TABLES "\1\0\2\1\1"
#define PAYLOAD(bytes) HEADER_AND_TABLES bytes, sizeof(HEADER_AND_TABLES bytes) - 1

static const struct reading *read_payload(const void *payload, size_t size)
{
    struct test_log log = {0};
    test_log_add_chunk(&log, 1, 1, 0, payload, size);
    const struct reading *reading = read_test_log(&log, 0);
    test_log_clear(&log);
    return reading;
}

TEST(unknown_records_and_extra_fields_are_skipped)
{
    const struct reading *reading = read_payload(PAYLOAD("\143\3abc\13\5\0\1\7\52\52\21\2\0\1"));
    assert_string_equal(reading->stacks, "[truncated] 7\n");
    assert_string_equal(reading->warnings, "");
}

TEST(a_bad_record_costs_the_rest_of_its_chunk)
{
    const struct reading *reading = read_payload(PAYLOAD("\13\3\0\1\7\13\77\0\1\7"));
    assert_string_equal(reading->stacks, "[truncated] 7\n");
    assert_contains(reading->warnings, "bad record of type 11");
    assert_int_equal(reading->summary.damaged_bytes, 5);
    assert_contains(read_payload(PAYLOAD("\1\3\0\0\11"))->warnings, "bad record of type 1;");
}

static void assert_refused(const struct reading *reading, const char *limit)
{
    assert_int_equal(reading->error, -EFBIG);
    assert_contains(prof_reader_last_error(), limit);
}

static void add_record(struct test_log *payload, uint8_t type, const void *fields, size_t size)
{
    uint8_t start[1 + VARINT_MAX_SIZE] = {type};
    test_log_append(payload, start, 1 + varint_put(start + 1, size));
    test_log_append(payload, fields, size);
}

/* A record whose fields are `first` and then `count` ones, after string, function and location 1.
 */
static const struct reading *read_long_record(uint8_t type, uint8_t first, size_t count)
{
    static uint8_t fields[2 * FORMAT_MAX_STRING];
    memset(fields, 1, sizeof fields);
    fields[0] = first;
    struct test_log payload = {0};
    test_log_append(&payload, PAYLOAD("\3\1\0\5\0\6\1\1"));
    add_record(&payload, type, fields, 1 + count);
    const struct reading *reading = read_payload(payload.bytes, payload.size);
    test_log_clear(&payload);
    return reading;
}

TEST(sizes_past_the_limits_are_refused)
{
    assert_int_equal(read_long_record(RECORD_STRING, 0, FORMAT_MAX_STRING)->error, 0);
    assert_refused(read_long_record(RECORD_STRING, 0, FORMAT_MAX_STRING + 1), "16384 bytes");
    assert_int_equal(read_long_record(RECORD_STACK, 1, FORMAT_MAX_FRAMES)->error, 0);
    assert_refused(read_long_record(RECORD_STACK, 0, FORMAT_MAX_FRAMES + 1), "8192 frames");
    assert_int_equal(read_long_record(RECORD_CONTEXT, 64, 64 + 2 * 64)->error, 0);
    assert_refused(read_long_record(RECORD_CONTEXT, 65, 65), "64 nested regions");
    assert_refused(read_long_record(RECORD_CONTEXT, 0, 2 * 65), "64 labels");
    assert_refused(read_payload(PAYLOAD("\2\6\1\377\377\377\377\17")), "262144 ids");
}

/* Each recording claims full tables, and makes 16 MiB of strings from a few kilobytes. */
static void save_greedy_log(const char *path)
{
    static uint8_t long_string[FORMAT_MAX_STRING];
    memset(long_string + 1, 'x', sizeof long_string - 1);
    struct test_log payload = {0};
    test_log_append(&payload, PAYLOAD("\2\13\1\1\200\200\20\200\200\20\200\200\20"));
    add_record(&payload, RECORD_STRING, long_string, sizeof long_string);
    for (int i = 0; i < 1000; i++) {
        add_record(&payload, RECORD_STRING, "\1y", 2);
    }
    struct test_log log = {0};
    for (uint64_t id = 0; id < 100; id++) {
        test_log_add_chunk(&log, 1, id, 0, payload.bytes, payload.size);
    }
    test_log_clear(&payload);
    test_log_save(&log, path);
}

TEST(a_small_log_cannot_claim_much_memory)
{
    save_greedy_log("greedy.log");
    /* The sanitizers need more address space than any cap would leave. */
    const struct command_result *result =
        run("%s " PROF_PROGRAM " info greedy.log", IS_SANITIZED ? "" : "ulimit -v 262144;");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "MiB of text for a log of this size");
}

TEST(what_is_no_log_is_named)
{
    static const char *const cases[][2] = {
        {": >input", "input is empty"},
        {"echo 'main;work 12' >input", "input is a text file"},
        {"printf 'PERFILE2h\\0\\0' >input", "input is a perf.data file"},
        {PROF_PROGRAM " export -f pprof -o input good.log", "input is a pprof profile"},
        {"cp /bin/sh input", "input is an ELF program"},
        {"mkdir input", "input is a directory with no logs"},
        {"ln -s /dev/zero input", "input is not a libprof log"},
        {"sed 's/$/\\r/' good.log >input", "text-mode transfer"},
        {"sed 's/\\r$//' good.log >input", "text-mode transfer"},
        {"iconv -f latin1 -t utf-8 good.log >input", "text-mode transfer"},
    };
    size_t ends[RECORDINGS];
    struct test_log log = make_log(ends);
    test_log_save(&log, "good.log");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_ok("rm -rf input; export LC_ALL=C; %s", cases[i][0]);
        const struct command_result *result = run(PROF_PROGRAM " report input");
        assert_int_equal(result->status, 1);
        assert_contains(result->err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_at_any_byte_warns_unless_it_is_between_recordings),
        cmocka_unit_test(any_changed_byte_warns_and_spares_the_other_recordings),
        cmocka_unit_test(a_missing_chunk_costs_only_what_depended_on_it),
        cmocka_unit_test(a_lost_header_costs_no_samples),
        cmocka_unit_test(an_unknown_major_version_is_refused_by_name),
        cmocka_unit_test(unknown_records_and_extra_fields_are_skipped),
        cmocka_unit_test(a_bad_record_costs_the_rest_of_its_chunk),
        cmocka_unit_test(sizes_past_the_limits_are_refused),
        cmocka_unit_test(a_small_log_cannot_claim_much_memory),
        cmocka_unit_test(what_is_no_log_is_named),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
