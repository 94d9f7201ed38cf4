/* Spans of other processes: forked, killed, and under prof record. */
#include "spans/asking.h"
#include "support/child.h"

#include <signal.h>
#include <sys/wait.h>

#define SERVER TEST_BINARY_DIR "/../examples/slow_server"

static void record_in_child(void)
{
    pass_through("unrecorded", 5);
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_SPANS;
    int log = create_log("child.log");
    child_requires(prof_enable(log, &options) == 0);
    pass_through("tick", 20);
    prof_region_end();
    child_requires(prof_disable(log) == 0);
}

TEST(a_child_counts_nothing_of_its_parents)
{
    int log = begin_spans("parent.log", 0);
    prof_region_begin("forking");
    pass_through("tick", 300);
    in_child(record_in_child);
    prof_region_end();
    end_spans(log);
    const char *json = regions_of("child.log");
    assert_int_equal(figure(json, "tick", "count"), 20);
    assert_int_equal(figure(json, "forking", "began_earlier"), 1);
    assert_lacks(json, "unrecorded");
    assert_int_equal(figure(regions_of("parent.log"), "tick", "count"), 300);
}

static void hang_in_request(void)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_SPANS | PROF_WALL;
    child_requires(prof_enable(create_log("killed.log"), &options) == 0);
    PROF_REGION("request");
    for (;;) {
        pause();
    }
}

TEST(the_log_of_a_killed_process_has_the_pass_that_hung)
{
    pid_t child = start_child(hang_in_request);
    const struct command_result *result =
        run("for i in $(seq 300); do " PROF_PROGRAM " report --wall --slowest 1 killed.log | "
            "grep -A1 'request; unfinished' | grep 'blocked in' && exit; sleep 0.2; done; exit 1");
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(result->status, 0);
    assert_int_equal(figure(regions_of("killed.log"), "request", "unfinished"), 1);
    assert_contains(
        run_ok(PROF_PROGRAM " report --wall --region request --slower-than 50ms killed.log"),
        "hang_in_request");
}

/* A busy machine makes other requests slow too, but none of those for this reason. */
TEST(the_guides_commands_find_why_the_example_is_slow)
{
    run_ok(PROF_PROGRAM " record --spans -- " SERVER " 2000");
    const char *json = regions_of("");
    assert_int_equal(figure(json, "request", "count"), 2000);
    assert_int_equal(figure(json, "search", "count"), 2000);
    assert_int_equal(figure(regions_of("--by label:route"), "/search", "count"), 668);
    run_ok(PROF_PROGRAM " diff --all --region request --slower-than 5ms | "
                        "grep -E ' 0 +[0-9.]+ [mu]s  sign_batch'"); /* none of it in the others */
    assert_contains(run_ok(PROF_PROGRAM " report --region request --slowest 100"),
                    "running in sign_batch < audit < handle_request");
}

TEST(a_bad_threshold_is_refused)
{
    assert_contains(run(PROF_PROGRAM " record --span-threshold 5 -- true")->err, "cannot be used");
    assert_contains(run(PROF_PROGRAM " record --span-threshold 0 -- true")->err, "at least 1us");
    run_ok(PROF_PROGRAM " record --span-threshold '7 ms' -- " SERVER " 2");
    assert_contains(run_ok(PROF_PROGRAM " dump"), "threshold_ns=7000000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_counts_nothing_of_its_parents),
        cmocka_unit_test(the_log_of_a_killed_process_has_the_pass_that_hung),
        cmocka_unit_test(the_guides_commands_find_why_the_example_is_slow),
        cmocka_unit_test(a_bad_threshold_is_refused),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
