/* Recordings, their events, and counting each sample once. */
#include "support/log_reading.h"
#include "support/test.h"

#include <errno.h>
#include <stdio.h>

static struct test_log built;

static int clear_log(void **state)
{
    (void)state;
    test_log_clear(&built);
    return 0;
}

static void add_recording(const char *name, const struct log_header *header, const char *stack,
                          uint64_t weight_us)
{
    struct test_recording *recording = test_recording_begin(&built, name, header);
    recording->number = 1;
    test_sample(recording, stack, weight_us);
    test_recording_end(recording);
}

static const struct prof_event *expect_event(prof_reader *reader, enum prof_event_type type)
{
    const struct prof_event *event;
    require(prof_reader_next(reader, &event) == PROF_NEXT_EVENT);
    assert_int_equal(event->type, type);
    return event;
}

TEST(recordings_at_other_rates_and_of_other_processes_merge)
{
    struct log_header other = test_header();
    other.process_key = 2;
    other.hz = 1000;
    add_recording("first", NULL, "main;a", 4000);
    add_recording("second", &other, "main;a", 1000);
    const struct reading *reading = read_test_log(&built, 0);
    assert_string_equal(reading->stacks, "main;a 5000\n");
    assert_string_equal(reading->warnings, "");
    assert_int_equal(reading->summary.recordings, 2);
}

TEST(a_recording_begins_and_ends_once_over_its_segments)
{
    struct test_recording *recording = test_recording_begin(&built, "long", NULL);
    test_sample(recording, "main;a", 10);
    test_end_segment(recording);
    test_sample(recording, "main;a", 20);
    test_recording_end(recording);

    prof_reader *reader = open_test_log(&built, 0);
    const struct prof_recording_info *info = expect_event(reader, PROF_EVENT_BEGIN)->recording;
    assert_string_equal(info->name, "long");
    assert_string_equal(info->program, "app");
    const struct prof_stack *stack = expect_event(reader, PROF_EVENT_SAMPLE)->stack;
    assert_ptr_equal(expect_event(reader, PROF_EVENT_SAMPLE)->stack, stack);
    assert_int_equal(expect_event(reader, PROF_EVENT_END)->code, PROF_END_STOPPED);
    assert_int_equal(info->end_ns, TEST_START_NS + 30000);
    const struct prof_event *event;
    assert_int_equal(prof_reader_next(reader, &event), PROF_NEXT_END);
    assert_int_equal(prof_reader_next(reader, &event), PROF_NEXT_END);
    prof_reader_close(reader);
}

TEST(a_recording_with_no_end_gets_one_and_a_warning)
{
    struct test_recording *recording = test_recording_begin(&built, "", NULL);
    test_sample(recording, "main", 10);
    test_recording_abandon(recording);
    prof_reader *reader = open_test_log(&built, 0);
    expect_event(reader, PROF_EVENT_BEGIN);
    expect_event(reader, PROF_EVENT_SAMPLE);
    assert_int_equal(expect_event(reader, PROF_EVENT_END)->code, PROF_END_NONE);
    prof_reader_close(reader);
    assert_contains(read_test_log(&built, 0)->warnings, "recording 1 has no end");
}

static void add_overlapping_recordings(void)
{
    struct test_recording *outer = test_recording_begin(&built, "outer", NULL);
    outer->number = 1;
    for (int i = 0; i < 50; i++) {
        test_sample(outer, "main;between", 1);
        struct test_recording *inner = test_recording_begin(&built, "inner", NULL);
        inner->number = outer->number;
        test_sample(inner, "main;within", 10);
        test_sample(outer, "main;within", 10);
        if (i % 20 == 0) {
            test_flush(outer);
        }
        test_recording_end(inner);
    }
    test_recording_end(outer);
}

TEST(overlapping_recordings_count_each_sample_once)
{
    add_overlapping_recordings();
    assert_string_equal(read_test_log(&built, 0)->stacks, "main;between 50\nmain;within 500\n");
    assert_int_equal(read_test_log(&built, PROF_READ_DUPLICATES)->totals.samples, 150);
}

TEST(each_overlapping_recording_holds_all_of_its_own)
{
    add_overlapping_recordings();
    prof_reader *reader = open_test_log(&built, 0);
    prof_reader_filter(reader, PROF_FILTER_RECORDING, "inner");
    assert_string_equal(read_to_end(reader)->stacks, "main;within 500\n");
    reader = open_test_log(&built, 0);
    prof_reader_filter(reader, PROF_FILTER_RECORDING, "outer");
    assert_string_equal(read_to_end(reader)->stacks, "main;between 50\nmain;within 500\n");

    reader = open_test_log(&built, 0);
    prof_profile *profile;
    require(prof_profile_load(reader, "recording", &profile) == 0);
    assert_int_equal(prof_profile_totals(profile)->samples, 100);
    assert_int_equal(prof_reader_recording(reader, 0)->totals->samples, 100);
    assert_int_equal(prof_reader_recording(reader, 50)->totals->samples, 1);
    assert_int_equal(prof_profile_totals(prof_profile_group(profile, 0))->samples, 100);
    assert_int_equal(prof_profile_totals(prof_profile_group(profile, 50))->samples, 1);
    prof_profile_free(profile);
    prof_reader_close(reader);
}

TEST(a_log_given_twice_counts_once)
{
    struct test_recording *recording = test_recording_begin(&built, "", NULL);
    test_sample(recording, "main", 10);
    test_recording_end(recording);
    prof_reader *reader = open_test_log(&built, 0);
    prof_reader_add_memory(reader, built.bytes, built.size, NULL);
    const struct reading *reading = read_to_end(reader);
    assert_string_equal(reading->stacks, "main 10\n");
    assert_string_equal(reading->warnings, "");
}

TEST(waits_have_weight_only_in_the_wall_view)
{
    struct log_header wall = test_header();
    wall.flags = HEADER_WALL;
    wall.process_key = 2;
    add_recording("cpu", NULL, "main;elsewhere", 7);
    struct test_recording *recording = test_recording_begin(&built, "wall", &wall);
    recording->number = 1;
    test_sample(recording, "main;work", 10);
    recording->number = 1;
    test_wait(recording, "main;sleep", 500);
    test_event(
        recording, NULL,
        (struct log_event){.type = RECORD_LOSS, .weight_us = 2, .loss = {LOSS_OUTPUT_FULL, 1, 30}});
    test_recording_end(recording);

    const char *cpu = "[lost] 2\nmain;elsewhere 7\nmain;work 10\n";
    assert_string_equal(read_test_log(&built, 0)->stacks, cpu);
    assert_string_equal(read_test_log(&built, PROF_READ_WAITS)->stacks, cpu);
    assert_int_equal(read_test_log(&built, PROF_READ_WAITS)->totals.wait_ns, 500000);
    assert_string_equal(read_test_log(&built, PROF_READ_WALL)->stacks,
                        "[lost] 32\nmain;sleep 500\nmain;work 10\n");
}

TEST(the_wall_view_of_a_cpu_log_says_why_it_is_empty)
{
    add_recording("", NULL, "main", 7);
    assert_contains(read_test_log(&built, PROF_READ_WALL)->warnings, "no wall-clock recording");
}

TEST(time_with_no_whole_stack_stands_under_markers)
{
    struct test_recording *recording = test_recording_begin(&built, "", NULL);
    test_sample(recording, "?;deep", 1);
    test_sample(recording, "main;-", 2);
    test_loss(recording, LOSS_RING_FULL, 4);
    test_loss(recording, LOSS_SIGNAL_BLOCKED, 8);
    test_event(recording, NULL, (struct log_event){.type = RECORD_OVERHEAD, .weight_us = 16});
    test_recording_end(recording);
    const struct reading *reading = read_test_log(&built, 0);
    assert_string_equal(reading->stacks,
                        "[lost] 4\n[truncated];deep 1\n[unsampled] 8\nmain;app+0x4b0 2\n");
    assert_int_equal(reading->totals.weight_ns, 15000);
    assert_int_equal(reading->totals.cpu_ns, 3000);
    assert_int_equal(reading->totals.truncated_ns, 1000);
    assert_int_equal(reading->totals.lost_ns, 4000);
    assert_int_equal(reading->totals.loss_ns[PROF_LOSS_SIGNAL_BLOCKED], 8000);
    assert_int_equal(reading->totals.overhead_ns, 16000);
}

TEST(script_only_leaves_out_native_frames)
{
    struct test_recording *recording = test_recording_begin(&built, "", NULL);
    test_sample(recording, "main;lua:update;call;js:draw;memcpy", 1);
    test_sample(recording, "main;collect", 2);
    test_recording_end(recording);
    assert_string_equal(read_test_log(&built, PROF_READ_SCRIPT_ONLY)->stacks,
                        "[native] 2\nupdate;draw 1\n");
}

TEST(kept_tags_outlast_their_epoch_and_are_shared)
{
    struct test_recording *recording = test_recording_begin(&built, "", NULL);
    test_set_tags(recording, "outer/inner", "route=home");
    test_sample(recording, "main", 1);
    test_end_segment(recording);
    test_sample(recording, "main", 1);
    test_recording_end(recording);
    prof_reader *reader = open_test_log(&built, 0);
    expect_event(reader, PROF_EVENT_BEGIN);
    expect_event(reader, PROF_EVENT_SAMPLE);
    const struct prof_tags *kept = prof_reader_keep_tags(reader);
    expect_event(reader, PROF_EVENT_SAMPLE);
    assert_ptr_equal(prof_reader_keep_tags(reader), kept);
    expect_event(reader, PROF_EVENT_END);
    assert_string_equal(kept->regions[1], "inner");
    assert_string_equal(prof_tags_find(kept, "route"), "home");
    assert_null(prof_tags_find(kept, "user"));
    prof_reader_close(reader);
}

TEST(misuse_is_refused_and_errno_is_left_alone)
{
    prof_reader *reader;
    errno = EDOM;
    assert_int_equal(prof_reader_open("/nonexistent/a.log", 0, &reader), -ENOENT);
    assert_int_equal(errno, EDOM);
    assert_null(reader);
    assert_contains(prof_reader_last_error(), "/nonexistent/a.log");
    assert_int_equal(prof_reader_new(1U << 30, &reader), -EINVAL);
    assert_int_equal(prof_reader_open(NULL, 0, &reader), -EINVAL);

    add_recording("", NULL, "main", 1);
    reader = open_test_log(&built, 0);
    assert_int_equal(prof_reader_add_fd(reader, -1, NULL), -EBADF);
    expect_event(reader, PROF_EVENT_BEGIN);
    assert_int_equal(prof_reader_filter(reader, PROF_FILTER_THREAD, "main"), -EBUSY);
    prof_reader_close(reader);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_teardown(name, clear_log)
    const struct CMUnitTest tests[] = {
        CASE(recordings_at_other_rates_and_of_other_processes_merge),
        CASE(a_recording_begins_and_ends_once_over_its_segments),
        CASE(a_recording_with_no_end_gets_one_and_a_warning),
        CASE(overlapping_recordings_count_each_sample_once),
        CASE(each_overlapping_recording_holds_all_of_its_own),
        CASE(a_log_given_twice_counts_once),
        CASE(waits_have_weight_only_in_the_wall_view),
        CASE(the_wall_view_of_a_cpu_log_says_why_it_is_empty),
        CASE(time_with_no_whole_stack_stands_under_markers),
        CASE(script_only_leaves_out_native_frames),
        CASE(kept_tags_outlast_their_epoch_and_are_shared),
        CASE(misuse_is_refused_and_errno_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
