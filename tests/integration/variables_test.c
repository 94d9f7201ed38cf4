/* The preloaded library's variables, as people type them into a unit file or a file of variables.
 */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#define PRELOADED                                                                                  \
    "rm -f a.log; LD_PRELOAD=" TEST_BINARY_DIR "/../" PROF_LIBDIR "/libprof-preload.so "

static const char *recording_with(const char *variables)
{
    assert_string_equal(run(PRELOADED "%s /bin/true", variables)->err, "");
    return run_ok(PROF_PROGRAM " dump a.log");
}

TEST(a_switch_takes_the_usual_words)
{
    run_ok(
        "for word in 1 2 true True TRUE yes Y on enabled ' true ' '\"true\"' 'yes\r'; do " PRELOADED
        "PROF_OUTPUT=a.log PROF_WALL=$word /bin/true; " PROF_PROGRAM
        " dump a.log | grep '^begin.* wall' || exit; done");
    run_ok("for word in 0 false False no N off '' '0\r'; do " PRELOADED
           "PROF_OUTPUT=a.log PROF_WALL=$word /bin/true; " PROF_PROGRAM
           " dump a.log | grep '^begin' | grep -v ' wall' || exit; done");
    assert_contains(run(PRELOADED "PROF_OUTPUT=a.log PROF_WALL='yes please' /bin/true")->err,
                    "PROF_WALL cannot be used: it must be 1, true, yes or on");
}

TEST(blanks_line_ends_and_quotes_are_no_part_of_a_value)
{
    const char *dump = recording_with("PROF_OUTPUT='a.log\r' PROF_NAME='\"web\"\r' "
                                      "PROF_HZ=\"'1 kHz'\" PROF_ROTATE='never\r'");
    assert_contains(dump, "name=\"web\"");
    assert_contains(dump, "hz=1000");
    assert_contains(recording_with("HOME=$PWD PROF_OUTPUT='~/a.log'"), "begin");
    assert_contains(run(PRELOADED "PROF_OUTPUT=- /bin/true")->err, "PROF_OUTPUT must be a path");
}

TEST(what_prof_record_passes_on_is_exact)
{
    run_ok(PROF_PROGRAM " record -o 'b.log ' --name '\"x\"' true");
    assert_contains(run_ok(PROF_PROGRAM " dump 'b.log '"), "name=\"\\x22x\\x22\"");
}

TEST(a_word_for_listening_names_no_socket)
{
    run_ok("mkdir here && cd here && for word in true 1 Auto; do " PRELOADED
           "PROF_LISTEN=$word sh -c 'grep -q prof-listener /proc/$$/task/*/comm && ls' || exit; "
           "done >../listed; " PRELOADED
           "PROF_LISTEN=off sh -c '! grep -q prof-listener /proc/$$/task/*/comm'");
    assert_string_equal(run_ok("cat listed"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_switch_takes_the_usual_words),
        cmocka_unit_test(blanks_line_ends_and_quotes_are_no_part_of_a_value),
        cmocka_unit_test(what_prof_record_passes_on_is_exact),
        cmocka_unit_test(a_word_for_listening_names_no_socket),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
