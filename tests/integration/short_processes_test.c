/* The children of a recorded command, which put off their recordings. */
#include "support/command.h"
#include "support/eventually.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#define RECORD PROF_PROGRAM " record -- "
#define BRIEF TEST_BINARY_DIR "/brief "

/* Returns the CPU time that the kernel charged. */
static double record_script(const char *script)
{
    write_file("script", script, strlen(script));
    const struct command_result *result = run("exec " RECORD "sh -e script");
    assert_string_equal(result->err, "");
    assert_string_equal(result->out, "");
    assert_int_equal(result->status, 0);
    assert_int_equal(measure("prof.log")->summary.warnings, 0);
    return result->cpu_seconds;
}

static long recordings_of(const char *command)
{
    return atol(run("%s info prof.log | grep -c '  %s'", PROF_PROGRAM, command)->out);
}

TEST(a_short_child_loads_no_unwinder)
{
    /* Any one of them may be kept waiting until its flush is due. */
    record_script("for n in $(seq 20); do cat /proc/self/maps >maps.$n; done\n"
                  "cat /proc/$$/maps >command");
    assert_contains(run_ok("cat command"), "libunwind");
    assert_string_equal(run("grep -L libprof-preload maps.*")->out, "");
    assert_contains(run("grep -L libunwind maps.*")->out, "maps.");
}

TEST(the_time_of_short_children_goes_to_their_programs)
{
    double charged = record_script("for _ in $(seq 100); do seq 2000 | sort -r | wc -l >out; done");
    assert_int_equal(recordings_of("seq 2000"), 100);
    assert_int_equal(recordings_of("sort -r"), 100);
    assert_int_equal(recordings_of("wc -l"), 100);
    /* The kernel's figure has the teardown of each process too. */
    const struct measured *log = measure("prof.log");
    assert_between((log->seconds + (double)log->totals.overhead_ns / 1e9) / charged, 0.6, 1.05);
    const char *report = run_ok(PROF_PROGRAM " report --by program prof.log");
    assert_contains(report, "Within seq:");
    assert_contains(report, "Within sort:");
    assert_contains(report, "Within wc:");
}

/* The first of 3 ms is not sampled. A tick of 10 ms hits the others 40 times on average. */
TEST(the_tick_that_starts_a_recording_is_a_whole_sample)
{
    record_script("for _ in $(seq 200); do " BRIEF "spin 3; done");
    assert_has_stack("_start;*;main;hot_brief*");
    assert_has_no_stack("?truncated?*hot_brief*");
    assert_between(seconds_in("*hot_brief*"), 0.02, 0.8);
}

TEST(a_child_that_is_killed_in_its_sleep_is_in_the_log)
{
    run_ok(RECORD "sh -c '" BRIEF "sleep >pid &'");
    eventually(recordings_of("brief sleep") == 1 && run("test -s pid")->status == 0);
    run_ok("kill -9 $(cat pid)");
}

TEST(a_child_that_can_open_nothing_loses_nothing)
{
    record_script("ulimit -n 50; " BRIEF "full 0; " BRIEF "full 200");
    assert_int_equal(recordings_of("brief full"), 2);
    assert_has_stack("_start;*;main;hot_brief*");
    record_script(BRIEF "limit 200");
    assert_has_stack("brief+0x*;__libc_start_main;*;brief+0x*"); /* its names are in its file */
}

TEST(a_child_goes_on_after_a_failed_exec)
{
    record_script(BRIEF "failed-exec 200");
    assert_has_stack("_start;*;main;hot_brief*");
}

TEST(a_child_is_unharmed_by_a_start_at_any_moment)
{
    record_script("for round in 0 1 2 3 4 5 6 7 8 9; do\n"
                  "  children=\n"
                  "  for n in 0 1 2 3 4 5 6 7 8 9; do\n"
                  "    " BRIEF "race $round$n & children=\"$children $!\"\n"
                  "  done\n"
                  "  for child in $children; do wait $child; done\n"
                  "done");
    assert_int_equal(recordings_of("brief race"), 125);
    assert_int_equal(recordings_of("true"), 25);
}

TEST(a_child_of_clone_gets_a_loader_that_is_not_in_use)
{
    record_script("for kind in 0 1 2; do " BRIEF "clone $kind; done");
}

/* Any one of them may be kept waiting until its flush is due, and then has no room. */
TEST(a_child_that_limits_its_address_space_has_room_left)
{
    record_script("for kind in 0 1 2; do\n"
                  "  tries=0\n"
                  "  until " BRIEF "space $kind 2>/dev/null; do test $((tries += 1)) -lt 20; done\n"
                  "done");
    assert_has_stack("_start;*;main;hot_brief*");
}

TEST(a_child_whose_recording_does_not_begin_can_unshare)
{
    record_script("for _ in $(seq 20); do " BRIEF "unshare; done");
}

TEST(a_pipe_ends_when_it_is_closed_in_a_table_of_the_childs_own)
{
    record_script("for way in range table; do " BRIEF "own-$way 0; " BRIEF "own-$way 50; done");
    assert_has_stack("_start;*;main;hot_brief*");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_child_loads_no_unwinder),
        cmocka_unit_test(the_time_of_short_children_goes_to_their_programs),
        cmocka_unit_test(the_tick_that_starts_a_recording_is_a_whole_sample),
        cmocka_unit_test(a_child_that_is_killed_in_its_sleep_is_in_the_log),
        cmocka_unit_test(a_child_that_can_open_nothing_loses_nothing),
        cmocka_unit_test(a_child_goes_on_after_a_failed_exec),
        cmocka_unit_test(a_child_is_unharmed_by_a_start_at_any_moment),
        cmocka_unit_test(a_child_of_clone_gets_a_loader_that_is_not_in_use),
        cmocka_unit_test(a_child_that_limits_its_address_space_has_room_left),
        cmocka_unit_test(a_child_whose_recording_does_not_begin_can_unshare),
        cmocka_unit_test(a_pipe_ends_when_it_is_closed_in_a_table_of_the_childs_own),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
