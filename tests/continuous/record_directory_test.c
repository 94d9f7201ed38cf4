/* Directories and limits from the command line and the environment. */
#include "segments.h"
#include "support/command.h"
#include "support/scratch.h"

#include <stdio.h>

#define RECORD PROF_PROGRAM " record "
#define PRELOAD "LD_PRELOAD=" TEST_BINARY_DIR "/../" PROF_LIBDIR "/libprof-preload.so "
#define COUNT "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done"

/* Shell code that spins until a directory has so many finished segments. It starts no process. */
#define SPIN_UNTIL(count, directory)                                                               \
    "until set -- " directory "/*.log; [ -e $1 -a $# -ge " #count " ]; do :; done"

TEST(a_command_and_its_children_share_the_directory)
{
    const struct command_result *result =
        run(RECORD "--dir family --rotate 50ms --max-bytes '1 mb' -- sh -c "
                   "'" SPIN_UNTIL(2, "family") "; cd /; (" COUNT "); exec /bin/sh -c \"exit 7\"'");
    assert_int_equal(result->status, 7);
    assert_string_equal(result->err, "");
    assert_int_equal(access("prof.log", F_OK), -1);
    assert_int_equal(disk_use("family").open, 0);
    assert_true(read_each_segment("family").samples > 0);
    assert_int_equal(measure("family")->summary.recordings, 3);
}

TEST(the_environment_does_the_same)
{
    run_ok(PRELOAD "PROF_DIR=service PROF_ROTATE=never PROF_ROTATE_SIGNAL=usr2 PROF_MAX_FILES=9 "
                   "sh -c 'kill -USR2 $$; " SPIN_UNTIL(1, "service") "'");
    assert_int_equal(disk_use("service").finished, 2);

    const struct command_result *result =
        run(PRELOAD "PROF_DIR=never PROF_MAX_AGE=5 sh -c 'exit 3'");
    assert_int_equal(result->status, 3);
    assert_contains(result->err, "PROF_MAX_AGE cannot be used: it needs one of the units");
    assert_int_equal(access("never", F_OK), -1);
}

TEST(rotate_prints_a_finished_segment_for_each_process)
{
    run_ok("mkfifo hold; exec 3<>hold; "
           "for i in 1 2; do " RECORD "--dir two -- cat hold 3>&- & done; "
           "until set -- two/*.open; [ $# = 2 ] && [ -s $1 -a -s $2 ]; do sleep 0.01; "
           "done; " PROF_PROGRAM
           " rotate --timeout 1m two >printed; ls two/*.log >listed; exec 3>&-; wait");
    assert_string_equal(run_ok("sort printed | cmp - listed && wc -l <printed"), "2\n");

    const struct command_result *result = run(PROF_PROGRAM " rotate two");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "nothing is recording into two");
    assert_int_equal(run(PROF_PROGRAM " rotate missing")->status, 1);
    assert_int_equal(run(PROF_PROGRAM " rotate")->status, 2);
}

TEST(rotate_gives_up_on_a_stopped_process)
{
    const struct command_result *result =
        run(RECORD "--dir stopped -- sleep 600 & until [ -s stopped/*.open ]; do sleep 0.01; done; "
                   "kill -STOP $!; " PROF_PROGRAM " rotate --timeout 100ms stopped; "
                   "status=$?; kill -KILL $!; exit $status");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "has not switched after 100ms");
}

TEST(limits_are_for_the_whole_command)
{
    run_ok(RECORD "--duration 1s -o short.log -- sh -c 'sleep 1.1; sh -c : late; :'");
    assert_int_equal(end_reason("short.log"), PROF_END_DURATION_LIMIT);
    assert_lacks(run_ok(PROF_PROGRAM " info short.log | grep -v sleep"), "late");

    run_ok(RECORD "--size-limit 4K -o small.log -- sh -c 'for i in $(seq 40); do /bin/true; done'");
    assert_between(file_size("small.log"), 1024, 4096);
}

TEST(bad_values_are_refused_by_name_before_the_command_starts)
{
    static const char *const cases[][2] = {
        {"--dir d --rotate 60", "--rotate '60' cannot be used: it needs one of the units"},
        {"--dir d --rotate 5M", "minutes, months or megabytes"},
        {"--dir d --rotate 0", "at least 1ms, or never"},
        {"--dir d --max-bytes 1,5G", "--max-bytes '1,5G' cannot be used: a comma is ambiguous"},
        {"--dir d --max-bytes 100", "at least 16K"},
        {"--dir d --max-bytes=-1M", "negative"},
        {"--dir d --max-bytes 1M --rotate-bytes 1M", "--rotate-bytes '1M'"},
        {"--dir d --max-files 1", "--max-files '1'"},
        {"--dir d --max-age soon", "--max-age 'soon'"},
        {"--dir d --rotate-signal KILL", "--rotate-signal 'KILL'"},
        {"--dir d --consumer-timeout 1m --on-timeout drop", "keep-newest or pause"},
        {"--dir d --on-timeout pause", "no consumer timeout"},
        {"--dir d -o x.log", "--dir cannot go with -o"},
        {"--rotate 1m", "--rotate needs --dir"},
        {"--duration ''", "--duration ''"},
        {"--size-limit 10s", "--size-limit '10s'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct command_result *result = run(RECORD "%s -- touch started", cases[i][0]);
        assert_contains(result->err, cases[i][1]);
        assert_int_equal(result->status, 2);
    }
    const struct command_result *result = run("touch file; " RECORD "--dir file -- touch started");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "'file': Not a directory");
    assert_int_equal(access("started", F_OK), -1);
    assert_int_equal(access("d", F_OK), -1);
}

TEST(the_example_runs)
{
    run_ok(EXAMPLE_PROGRAM " example 0 && " PROF_PROGRAM " report example");
    assert_int_equal(end_reason("example"), PROF_END_STOPPED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_and_its_children_share_the_directory),
        cmocka_unit_test(the_environment_does_the_same),
        cmocka_unit_test(rotate_prints_a_finished_segment_for_each_process),
        cmocka_unit_test(rotate_gives_up_on_a_stopped_process),
        cmocka_unit_test(limits_are_for_the_whole_command),
        cmocka_unit_test(bad_values_are_refused_by_name_before_the_command_starts),
        cmocka_unit_test(the_example_runs),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
