/* The splits by program, module, mode and state, on logs with known content. */
#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#define GOLDEN TEST_SOURCE_DIR "/golden"

static void add_wait(struct test_recording *recording, enum wait_state state, bool is_on_disk,
                     uint64_t us)
{
    struct log_event wait = {.type = RECORD_WAIT, .weight_us = us, .wait.state = state};
    wait.wait.is_on_disk = is_on_disk;
    test_event(recording, "main;wait", wait);
}

static int write_log(void **state)
{
    int result = scratch_enter(state);
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_WALL | HEADER_MODES;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    test_sample(recording, "main;lua:script", 1000);
    encoder_set_title(&recording->encoder, "app: \033writer");
    test_sample(recording, "main;js:hot", 2000);
    test_event(recording, "main;write",
               (struct log_event){.type = RECORD_SAMPLE, .weight_us = 8000, .is_in_kernel = true});
    test_loss(recording, LOSS_NOT_COVERED, 4000);
    add_wait(recording, WAIT_BLOCKED, false, 20000);
    add_wait(recording, WAIT_BLOCKED, true, 30000);
    add_wait(recording, WAIT_FOR_CPU, false, 40000);
    add_wait(recording, WAIT_ON_MUTEX, false, 50000);
    test_recording_end(recording);
    test_log_save(&log, "log");
    return result;
}

static const char *groups(const char *arguments)
{
    return run_ok(PROF_PROGRAM " report --json %s | "
                               "jq -j '.groups[] | \"\\(.name)=\\(.total_ns / 1e6);\"'",
                  arguments);
}

static void check_splits(void)
{
    assert_string_equal(groups("--by program log"), "app: \033writer=14;app=1;");
    assert_string_equal(groups("--by process log"), "app: \033writer (100)=15;");
    assert_string_equal(groups("--by mode log"), "kernel=8;(unknown)=4;user=3;");
    assert_string_equal(groups("--by mode --wall log"),
                        "(waiting)=140;kernel=8;(unknown)=4;user=3;");
    assert_string_equal(
        groups("--by state --wall log"),
        "on a mutex=50;waiting for a CPU=40;on the disk=30;sleeping=20;running=15;");
    assert_string_equal(groups("--by module log"), "app=8;[unsampled]=4;[jit]=2;app.lua=1;");
}

TEST(each_split_adds_up_and_outlasts_a_merge)
{
    check_splits();
    run_ok(PROF_PROGRAM " merge -o merged log && mv merged log");
    check_splits();
}

TEST(a_mode_is_a_filter)
{
    assert_string_equal(groups("--by mode --mode Kernel --wall log"), "kernel=8;");
    assert_string_equal(groups("--by mode --mode user --mode kernel log"), "kernel=8;user=3;");
    const struct command_result *result = run(PROF_PROGRAM " report --mode system log");
    assert_contains(result->err, "the modes are user and kernel");
    assert_int_equal(result->status, 2);
}

TEST(an_old_log_has_no_modes_and_says_so)
{
    assert_lacks(groups("--by mode " GOLDEN "/version1.log"), "user");
    assert_contains(run(PROF_PROGRAM " report --mode user " GOLDEN "/version1.log")->err,
                    "do not tell user from kernel time");
}

TEST(top_splits_as_report_does)
{
    const char *output = run_ok(PROF_PROGRAM " top --wall --by state log");
    assert_contains(output, "per state");
    assert_contains(output, "30.0 ms  19.4%  on the disk\n");
    assert_contains(output, "30.0 ms  19.4%    wait");
    assert_contains(run_ok(PROF_PROGRAM " top --by program log"), "app: \\x1bwriter\n");
    assert_lacks(run_ok(PROF_PROGRAM " top --by mode --mode kernel log"), "hot");
    assert_contains(run(PROF_PROGRAM " top --by colour log")->err, "not 'colour'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_split_adds_up_and_outlasts_a_merge),
        cmocka_unit_test(a_mode_is_a_filter),
        cmocka_unit_test(an_old_log_has_no_modes_and_says_so),
        cmocka_unit_test(top_splits_as_report_does),
    };
    return cmocka_run_group_tests(tests, write_log, scratch_leave);
}
