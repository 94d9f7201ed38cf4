/* Recordings that end themselves. */
#include "segments.h"
#include "support/child.h"
#include "support/scratch.h"
#include "support/work.h"

#include <errno.h>
#include <fcntl.h>

DEFINE_WORK(afterwards)

static bool has_ended(const char *path)
{
    return file_size(path) > 0 && end_reason(path) != PROF_END_NONE;
}

TEST(a_duration_ends_one_recording_on_time)
{
    int limited = create_log("limited.log");
    int other = create_log("other.log");
    struct prof_options options = {.size = sizeof options, .duration_limit_ms = 100};
    assert_int_equal(prof_enable(other, NULL), 0);
    assert_int_equal(prof_enable(limited, &options), 0);
    while (!has_ended("limited.log")) {
        bulky_work(20);
    }
    uint64_t size = file_size("limited.log");
    assert_int_equal(prof_enable(limited, NULL), 0); /* it joins, and begins nothing */
    afterwards(50);
    assert_int_equal(prof_disable(limited), 0);
    assert_int_equal(prof_disable(limited), 0);
    assert_int_equal(prof_disable(limited), -ENOENT);
    assert_int_equal(prof_disable(other), 0);
    close(limited);
    close(other);

    assert_int_equal(file_size("limited.log"), size);
    const struct measured *log = measure("limited.log");
    const struct prof_recording_info *info = prof_reader_recording(log->reader, 0);
    assert_int_equal(info->end_reason, PROF_END_DURATION_LIMIT);
    assert_int_equal(info->end_ns - info->start_ns, 100000000);
    assert_true(log->totals.last_ns <= info->end_ns);
    measure("other.log");
    assert_has_stack("*;afterwards*");
}

TEST(waits_reach_up_to_the_end_of_the_duration)
{
    int log = create_log("wall.log");
    struct prof_options options = {
        .size = sizeof options, .flags = PROF_WALL, .duration_limit_ms = 300};
    assert_int_equal(prof_enable(log, &options), 0);
    usleep(400000);
    eventually(has_ended("wall.log"));
    assert_int_equal(prof_disable(log), 0);
    close(log);

    prof_reader *reader;
    prof_profile *profile;
    assert_int_equal(prof_reader_open("wall.log", PROF_READ_WALL, &reader), 0);
    assert_int_equal(prof_profile_load(reader, NULL, &profile), 0);
    const struct prof_recording_info *info = prof_reader_recording(reader, 0);
    double length_ns = (double)(info->end_ns - info->start_ns);
    assert_int_equal(info->end_reason, PROF_END_DURATION_LIMIT);
    assert_between(prof_profile_totals(profile)->weight_ns, 0.9 * length_ns, 1.1 * length_ns);
    prof_profile_free(profile);
    prof_reader_close(reader);
}

TEST(a_size_is_never_passed)
{
    for (uint64_t limit = PROF_MIN_SIZE_LIMIT; limit < 10000; limit += 1531) {
        int log = create_log("sized.log");
        struct prof_options options = {.size = sizeof options, .hz = 1000, .size_limit = limit};
        assert_int_equal(prof_enable(log, &options), 0);
        while (!has_ended("sized.log")) {
            bulky_work(20);
        }
        assert_int_equal(prof_disable(log), 0);
        close(log);
        assert_between(file_size("sized.log"), (double)limit - 1500, limit);
        assert_int_equal(end_reason("sized.log"), PROF_END_SIZE_LIMIT);
        assert_int_equal(measure("sized.log")->summary.warnings, 0);
    }
}

TEST(one_event_larger_than_the_limit_is_counted_as_lost)
{
    char name[10000] = "";
    memset(name, 'x', sizeof name - 1);
    const prof_script_function *function;
    assert_int_equal(prof_script_define(name, NULL, 0, &function), 0);
    int log = create_log("huge.log");
    struct prof_options options = {.size = sizeof options, .size_limit = 4096};
    prof_script_push(function, PROF_HERE);
    assert_int_equal(prof_enable(log, &options), 0);
    while (!has_ended("huge.log")) {
        afterwards(20);
    }
    prof_script_pop();
    assert_int_equal(prof_disable(log), 0);
    close(log);
    assert_between(file_size("huge.log"), 1, 4096);
    assert_int_equal(end_reason("huge.log"), PROF_END_SIZE_LIMIT);
    assert_true(measure("huge.log")->totals.lost_samples > 0);
}

TEST(a_pipe_is_let_go_before_the_stop)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct prof_options options = {.size = sizeof options, .duration_limit_ms = 50};
    prof_recording *recording;
    assert_int_equal(prof_start(ends[1], &options, &recording), 0);
    close(ends[1]);
    int copy = create_log("piped.log");
    char bytes[4096];
    /* This would wait for ever if the library kept its own descriptor. */
    for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes)) > 0;) {
        assert_int_equal(write(copy, bytes, (size_t)size), size);
    }
    close(copy);
    close(ends[0]);
    assert_int_equal(end_reason("piped.log"), PROF_END_DURATION_LIMIT);
    assert_int_equal(prof_stop(recording), 0);
}

TEST(a_directory_gets_its_last_segment_before_the_stop)
{
    struct prof_options options = {.size = sizeof options, .duration_limit_ms = 50};
    prof_recording *recording;
    assert_int_equal(prof_start_directory("short", &options, NULL, &recording), 0);
    eventually(disk_use("short").finished == 1);
    assert_int_equal(end_reason("short"), PROF_END_DURATION_LIMIT);
    assert_int_equal(prof_rotate(recording), -ESHUTDOWN);
    assert_int_equal(prof_stop(recording), 0);
    assert_int_equal(disk_use("short").open, 0);
}

TEST(a_size_with_no_room_for_a_log_is_refused)
{
    struct prof_options options = {.size = sizeof options, .size_limit = 100};
    assert_int_equal(prof_enable(STDOUT_FILENO, &options), -EINVAL);
    assert_contains(prof_last_error(), "size_limit");
}

static void outlive_limit_and_main_thread(int log)
{
    struct prof_options options = {
        .size = sizeof options, .duration_limit_ms = 10, .stop_timeout_ms = 10};
    child_requires(prof_enable(log, &options) == 0);
    usleep(1200000); /* longer than the library lingers */
    pthread_exit(NULL);
}

static void end_on_full_disk(void)
{
    outlive_limit_and_main_thread(open("/dev/full", O_WRONLY));
}

static void end_on_full_pipe(void)
{
    int ends[2];
    child_requires(pipe2(ends, O_NONBLOCK) == 0);
    while (write(ends[1], (char[4096]){0}, 4096) > 0) {
    }
    outlive_limit_and_main_thread(ends[1]);
}

TEST(an_end_that_cannot_be_written_keeps_no_process_alive)
{
    if (IS_SANITIZED) {
        skip_because("a fork beside threads can hang the sanitizer's allocator");
    }
    pid_t other = start_child(end_on_full_disk);
    in_child(end_on_full_pipe);
    await_child(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_duration_ends_one_recording_on_time),
        cmocka_unit_test(waits_reach_up_to_the_end_of_the_duration),
        cmocka_unit_test(a_size_is_never_passed),
        cmocka_unit_test(one_event_larger_than_the_limit_is_counted_as_lost),
        cmocka_unit_test(a_pipe_is_let_go_before_the_stop),
        cmocka_unit_test(a_directory_gets_its_last_segment_before_the_stop),
        cmocka_unit_test(a_size_with_no_room_for_a_log_is_refused),
        cmocka_unit_test(an_end_that_cannot_be_written_keeps_no_process_alive),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
