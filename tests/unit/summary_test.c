/* The verdict of a run of the tests, tried on test programs that only print and exit. */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#define RUN "[ RUN      ] "
#define GOOD RUN "good\n[       OK ] good\n"
#define SKIP RUN "idle\nSKIPPED: no tool\n[  SKIPPED ] idle\n"

static const struct command_result *summarize(const char *output, int status, const char *options)
{
    const char tests[] = "add_test(one sh ./one)\n"
                         "set_tests_properties(one PROPERTIES SKIP_RETURN_CODE 77)\n";
    const char expected[] = "# A comment\nfirst,second  one/idle: no tool\nthird  another\n";
    write_file("CTestTestfile.cmake", tests, strlen(tests));
    write_file("expected", expected, strlen(expected));
    write_file("output", output, strlen(output));
    run_ok("echo 'cat output; exit %d' >one", status);
    /* Only the summary, after its empty line, and the status. */
    return run("EXPECTED_SKIPS=expected CONFIGURATION= %s " TEST_SOURCE_DIR
               "/support/run_ctest . >all 2>&1; status=$?; "
               "awk -v RS= '{ last = $0 } END { print last }' all; exit $status",
               options);
}

static void assert_passes(const struct command_result *result, const char *summary)
{
    assert_string_equal(result->out, summary);
    assert_int_equal(result->status, 0);
}

static void assert_fails(const struct command_result *result, const char *part)
{
    assert_contains(result->out, part);
    assert_int_not_equal(result->status, 0);
}

TEST(a_skip_is_shown_with_its_reason)
{
    assert_passes(summarize(GOOD SKIP "[  SKIPPED ] idle\n", 0, ""),
                  "SKIPPED  one/idle: no tool\n1 passed, 0 failed, 1 skipped\n");
    assert_passes(summarize("test_a (A.test_a) ... ok\ntest_b (A.test_b) ... skipped 'no go'\n"
                            "ok 1 - a page\nok 2 - a view # SKIP no browser\n",
                            0, ""),
                  "SKIPPED  one/test_b: no go\nSKIPPED  one/a view: no browser\n"
                  "2 passed, 0 failed, 2 skipped\n");
}

TEST(a_skip_with_no_reason_fails)
{
    assert_fails(summarize(GOOD RUN "idle\n[  SKIPPED ] idle\n", 0, ""),
                 "one/idle: skipped with no reason\n1 passed, 1 failed, 0 skipped\n");
    assert_fails(summarize(GOOD, EXIT_SKIPPED, ""), "one: skipped with no reason");
}

TEST(a_configuration_allows_only_its_own_skips)
{
    assert_int_equal(summarize(GOOD SKIP, 0, "CONFIGURATION=second")->status, 0);
    assert_fails(summarize(GOOD SKIP, 0, "CONFIGURATION=third"), "not expected in third: no tool");
}

TEST(a_run_in_which_nothing_ran_fails)
{
    assert_fails(summarize("SKIPPED: no tool\n", EXIT_SKIPPED, ""),
                 "No test ran.\n0 passed, 0 failed, 1 skipped\n");
    assert_fails(summarize("[==========] Running 0 test(s).\n", 0, ""), "one: it ran no case");
    assert_fails(run("mkdir none && " TEST_SOURCE_DIR "/support/run_ctest none"), "No test ran.");
}

TEST(each_failure_is_counted_once)
{
    assert_fails(summarize(GOOD RUN "bad\n[  FAILED  ] bad\n[  FAILED  ] bad\n", 1, ""),
                 "FAILED   one/bad\n1 passed, 1 failed, 0 skipped\n");
    assert_fails(summarize(GOOD, 1, ""), "FAILED   one\n1 passed, 1 failed, 0 skipped\n");
    assert_fails(summarize(GOOD RUN "cut\n", 0, ""), "one/cut: the program left in its midst\n1 ");
    assert_fails(summarize(GOOD "[  FAILED  ] GROUP TEARDOWN\n", 0, ""), "its teardown failed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_skip_is_shown_with_its_reason),
        cmocka_unit_test(a_skip_with_no_reason_fails),
        cmocka_unit_test(a_configuration_allows_only_its_own_skips),
        cmocka_unit_test(a_run_in_which_nothing_ran_fails),
        cmocka_unit_test(each_failure_is_counted_once),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
