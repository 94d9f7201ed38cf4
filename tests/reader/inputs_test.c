/* Compressed, piped and growing logs, and directories of segments. */
#include "support/command.h"
#include "support/log_reading.h"
#include "support/scratch.h"
#include "support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define FIRST "d/prof-20260131T120000.000Z-20260131T120100.000Z-100-000001.log"
#define SECOND "d/prof-20260131T120100.000Z-20260131T120200.000Z-100-000002.log"
#define THIRD_OPEN "d/prof-20260131T120200.000Z-100-000003.open"
#define THIRD "d/prof-20260131T120200.000Z-20260131T120300.000Z-100-000003.log"

static prof_reader *open_path(const char *path, unsigned flags)
{
    prof_reader *reader;
    require(prof_reader_open(path, flags, &reader) == 0);
    return reader;
}

static void save_log(const char *path, const char *stack, int samples)
{
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    for (int i = 0; i < samples; i++) {
        recording->time_us += (uint64_t)(i * 7919 % 1000);
        test_sample(recording, stack, 1);
    }
    test_recording_end(recording);
    test_log_save(&log, path);
}

static void check_compression(const char *tool)
{
    save_log("a.log", "a", 100000);
    save_log("b.log", "b", 1);
    save_log("c.log", "c", 2);
    static const char *const recipes[] = {
        "cat a.log b.log c.log | $z",
        "$z <a.log; cat b.log; $z <c.log",
        "cat a.log; $z <b.log; $z <c.log",
        "cat a.log b.log c.log | split -b 70001 --filter=$z",
    };
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        run_ok("z=%s; (%s) >packed", tool, recipes[i]);
        const struct reading *reading = read_to_end(open_path("packed", 0));
        assert_string_equal(reading->stacks, "a 100000\nb 1\nc 2\n");
        assert_string_equal(reading->warnings, "");
    }
    assert_string_equal(run_ok("cat packed | " PROF_PROGRAM " export --format folded -"),
                        "a 100000000\nc 2000\nb 1000\n");

    run_ok("%s <a.log | head -c -100 >packed", tool);
    const struct reading *reading = read_to_end(open_path("packed", 0));
    assert_between(reading->totals.samples, 50000, 99999);
    assert_contains(reading->warnings, "data is cut short");
}

/* Whatever was cut, and wherever, the log behind it is read whole. */
static void check_parts_behind_a_cut(const char *tool)
{
    static const char *const forms[][2] = {{"cat", "$z"}, {"$z", "cat"}, {"$z", "$z"}};
    static const char *const cuts[] = {"5", "30", "2001", "70001", "-1000", "-3"};
    save_log("second.log", "second", 1000);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        run_ok("z=%s; %s <a.log >first; %s <second.log >second", tool, forms[i][0], forms[i][1]);
        for (size_t j = 0; j < COUNT_OF(cuts); j++) {
            run_ok("head -c %s first | head -c -1 | cat - second >joined", cuts[j]);
            const struct reading *reading = read_to_end(open_path("joined", 0));
            assert_int_equal(reading->error, 0);
            assert_contains(reading->stacks, "second 1000\n");
            assert_contains(reading->warnings, "joined");
        }
    }
}

TEST(gzip_logs_read_like_plain_ones)
{
    if (!HAS_ZLIB) {
        skip_because("built without zlib");
    }
    check_compression("gzip");
    check_parts_behind_a_cut("gzip");
    assert_contains(run("gzip <b.log | gzip | " PROF_PROGRAM " info -")->err, "compressed twice");
    assert_contains(run("gzip <b.log | head -c 11 | " PROF_PROGRAM " info -")->err,
                    "cannot be decompressed");
    run_ok("(gzip <b.log | head -c -8; printf 12345678; cat c.log) >packed");
    const struct reading *reading = read_to_end(open_path("packed", 0));
    assert_string_equal(reading->stacks, "b 1\nc 2\n");
    assert_contains(reading->warnings, "gzip data is damaged");
}

TEST(zstd_logs_read_like_plain_ones)
{
    if (!HAS_ZSTD || run("which zstd")->status != 0) {
        skip_because("this needs libzstd and zstd");
    }
    check_compression("zstd");
    check_parts_behind_a_cut("zstd");
    run_ok("cat b.log | zstd --long=31 >packed");
    const struct reading *reading = read_to_end(open_path("packed", 0));
    assert_string_equal(reading->stacks, "b 1\n");
    assert_string_equal(reading->warnings, "");
    run_ok("zstd -q --train -B1000 --maxdict=1000 -o words a.log && zstd -D words <b.log >packed");
    assert_contains(run(PROF_PROGRAM " info packed")->err, "compressed with a dictionary");
}

/* Reads what there is. Returns what stopped it. */
static int drain(prof_reader *reader)
{
    const struct prof_event *event;
    int result;
    while ((result = prof_reader_next(reader, &event)) == PROF_NEXT_EVENT) {
    }
    return result;
}

static uint64_t samples_read(const prof_reader *reader)
{
    return prof_reader_summarize(reader)->totals->samples;
}

static void feed_byte_by_byte(prof_reader *reader, int fd, const char *path)
{
    size_t size;
    char *bytes = read_file(path, &size);
    for (size_t i = 0; i < size; i++) {
        assert_int_equal(drain(reader), PROF_NEXT_AGAIN);
        require(write(fd, bytes + i, 1) == 1);
    }
    free(bytes);
    prof_reader_wait(reader, 0);
    assert_int_equal(drain(reader), PROF_NEXT_AGAIN);
    assert_int_equal(prof_reader_summarize(reader)->warnings, 0);
}

TEST(a_growing_file_is_followed)
{
    save_log("whole.log", "a", 3);
    int fd = open("growing.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    prof_reader *reader = open_path("growing.log", PROF_READ_FOLLOW);
    feed_byte_by_byte(reader, fd, "whole.log");
    assert_int_equal(samples_read(reader), 3);
    require(ftruncate(fd, 0) == 0);
    assert_contains(read_to_end(reader)->warnings, "was truncated");
    close(fd);
}

TEST(each_load_has_only_what_came_since_the_last)
{
    prof_reader *reader;
    require(prof_reader_new(0, &reader) == 0);
    prof_profile *profiles[2];
    for (int i = 0; i < 2; i++) {
        save_log("part.log", "a;b", 3 + i);
        require(prof_reader_add_path(reader, "part.log") == 0);
        assert_int_equal(prof_profile_load(reader, NULL, &profiles[i]), 0);
    }
    for (int i = 0; i < 2; i++) {
        uint64_t ns;
        assert_non_null(prof_profile_stack(profiles[i], 0, &ns));
        assert_int_equal(ns, 1000 * (3 + i));
        prof_profile_free(profiles[i]);
    }
    prof_reader_close(reader);
}

TEST(a_pipe_is_followed_without_blocking_until_it_closes)
{
    save_log("whole.log", "a", 3);
    int ends[2];
    prof_reader *reader;
    require(pipe(ends) == 0 && prof_reader_new(PROF_READ_FOLLOW, &reader) == 0);
    require(prof_reader_add_fd(reader, ends[0], NULL) == 0);
    feed_byte_by_byte(reader, ends[1], "whole.log");
    save_log("whole.log", "a", 2);
    run_ok("%s <whole.log >packed", HAS_ZLIB ? "gzip" : "cat");
    feed_byte_by_byte(reader, ends[1], "packed");
    assert_int_equal(samples_read(reader), 5);
    close(ends[1]);
    assert_int_equal(drain(reader), PROF_NEXT_END);

    save_log("more.log", "a", 4);
    require(prof_reader_add_path(reader, "more.log") == 0);
    drain(reader);
    assert_int_equal(samples_read(reader), 9);
    prof_reader_close(reader);
    assert_int_equal(close(ends[0]), 0);
}

static void add_minute(struct test_recording *recording, const char *stack)
{
    recording->time_us += 29999999;
    test_sample(recording, stack, 1);
    recording->time_us += 30000000;
}

/* Three minutes with a sample in the middle of each. The last is still open. */
static struct test_recording *make_directory(struct test_log *log)
{
    run_ok("rm -rf d && mkdir d && echo notes >d/README.log");
    struct test_recording *recording = test_recording_begin(log, "", NULL);
    add_minute(recording, "first");
    test_end_segment(recording);
    test_log_save(log, FIRST);
    add_minute(recording, "second");
    test_end_segment(recording);
    test_log_save(log, SECOND);
    add_minute(recording, "third");
    test_flush(recording);
    write_file(THIRD_OPEN, log->bytes, log->size);
    return recording;
}

static void make_still_directory(void)
{
    struct test_log log = {0};
    test_recording_abandon(make_directory(&log));
    test_log_clear(&log);
}

TEST(a_directory_reads_as_one_log_and_each_segment_by_itself)
{
    make_still_directory();
    const struct reading *reading = read_to_end(open_path("d", 0));
    assert_string_equal(reading->stacks, "first 1\nsecond 1\nthird 1\n");
    assert_string_equal(reading->warnings, "");
    assert_int_equal(reading->summary.recordings, 1);
    reading = read_to_end(open_path(SECOND, 0));
    assert_string_equal(reading->stacks, "second 1\n");
    assert_string_equal(reading->warnings, "");

    prof_reader *reader = open_path(THIRD_OPEN, 0);
    prof_reader_add_path(reader, FIRST);
    prof_reader_add_path(reader, SECOND);
    reading = read_to_end(reader);
    assert_string_equal(reading->stacks, "first 1\nsecond 1\nthird 1\n");
    assert_string_equal(reading->warnings, "");
}

TEST(a_time_range_opens_only_the_segments_that_it_needs)
{
    make_still_directory();
    run_ok("echo spoilt | tee " FIRST " >" THIRD_OPEN);
    static const char *const ranges[][2] = {{"12:01:10Z", "12:01:50Z"}, {"70s", "110s"}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        prof_reader *reader = open_path("d", 0);
        prof_reader_filter(reader, PROF_FILTER_FROM, ranges[i][0]);
        prof_reader_filter(reader, PROF_FILTER_TO, ranges[i][1]);
        const struct reading *reading = read_to_end(reader);
        assert_string_equal(reading->stacks, "second 1\n");
        assert_string_equal(reading->warnings, "");
    }
    assert_contains(read_to_end(open_path("d", 0))->warnings, FIRST " is a text file");
}

TEST(a_vanished_segment_is_a_warning_and_a_renamed_one_is_found)
{
    make_still_directory();
    prof_reader *reader = open_path("d", 0);
    run_ok("rm " SECOND " && mv " THIRD_OPEN " " THIRD);
    const struct reading *reading = read_to_end(reader);
    assert_string_equal(reading->stacks, "first 1\nthird 1\n");
    assert_contains(reading->warnings, SECOND " vanished");
    assert_int_equal(reading->summary.missing_chunks, 1);
}

TEST(a_growing_directory_is_followed)
{
    struct test_log log = {0};
    struct test_recording *recording = make_directory(&log);
    prof_reader *reader = open_path("d", PROF_READ_FOLLOW);
    assert_int_equal(drain(reader), PROF_NEXT_AGAIN);
    assert_int_equal(samples_read(reader), 3);

    size_t written = log.size;
    test_sample(recording, "third", 1);
    test_end_segment(recording);
    write_file("rest", log.bytes + written, log.size - written);
    test_log_clear(&log);
    run_ok("cat rest >>" THIRD_OPEN " && mv " THIRD_OPEN " " THIRD);
    add_minute(recording, "fourth");
    test_recording_abandon(recording);
    test_log_save(&log, "d/prof-20260131T120300.000Z-100-000004.open");
    const struct reading *reading = read_to_end(reader);
    assert_string_equal(reading->stacks, "fourth 1\nthird 1\n");
    assert_string_equal(reading->warnings, "");
}

TEST(a_followed_file_that_is_no_log_is_refused)
{
    static const char *const cases[][2] = {
        {"echo hello", "is a text file"},
        {"seq 1000", "is a text file"},
        {"tr -d '\\r' <whole.log", "mangled"},
        {HAS_ZLIB ? "seq 1000 | gzip" : "seq 1000", "is a text file"},
    };
    save_log("whole.log", "a", 3);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_ok("%s >other", cases[i][0]);
        prof_reader *reader = open_path("other", PROF_READ_FOLLOW);
        assert_int_equal(drain(reader), -EILSEQ);
        assert_contains(prof_reader_last_error(), cases[i][1]);
        prof_reader_close(reader);
    }
}

TEST(a_discarded_segment_is_no_damage)
{
    run_ok("rm -rf d && mkdir d");
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    static const char *const paths[] = {FIRST, "discarded", THIRD, "lost", "last.log"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (i == 2) {
            test_event(
                recording, NULL,
                (struct log_event){.type = RECORD_NOTE, .note = {NOTE_DISCARDED, 60000000, ""}});
        }
        add_minute(recording, "a");
        test_end_segment(recording);
        test_log_save(&log, paths[i]);
    }
    test_recording_abandon(recording);
    test_log_clear(&log);
    assert_string_equal(read_to_end(open_path("d", 0))->warnings,
                        "recording 1 stops at a segment's end: the rest was never written, or has "
                        "been taken away\n");

    prof_reader *reader = open_path("d", 0);
    prof_reader_add_path(reader, "last.log");
    assert_int_equal(read_to_end(reader)->summary.missing_chunks, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gzip_logs_read_like_plain_ones),
        cmocka_unit_test(zstd_logs_read_like_plain_ones),
        cmocka_unit_test(a_growing_file_is_followed),
        cmocka_unit_test(each_load_has_only_what_came_since_the_last),
        cmocka_unit_test(a_pipe_is_followed_without_blocking_until_it_closes),
        cmocka_unit_test(a_directory_reads_as_one_log_and_each_segment_by_itself),
        cmocka_unit_test(a_time_range_opens_only_the_segments_that_it_needs),
        cmocka_unit_test(a_vanished_segment_is_a_warning_and_a_renamed_one_is_found),
        cmocka_unit_test(a_growing_directory_is_followed),
        cmocka_unit_test(a_followed_file_that_is_no_log_is_refused),
        cmocka_unit_test(a_discarded_segment_is_no_damage),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
