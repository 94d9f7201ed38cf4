/* prof stream, prof record --listen, and prof top without a terminal. */
#include "processes.h"
#include "waits.h"

#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

/* A busy machine may give the host no turn in that time. */
static bool has_streamed_work(pid_t host)
{
    run_ok(PROF_PROGRAM " stream --seconds 0.5 %d > timed.log", host);
    return ASK("timed.log", .stack = "*;do_request;heavy_part").cpu > 0;
}

TEST(a_stream_is_an_ordinary_log_that_ends_in_good_order)
{
    pid_t host = start_host(PATIENT " healthy auto");
    pid_t endless = start_command(PROF_PROGRAM " stream -o interrupted.log %d", host);
    pid_t to_the_end = start_command(PROF_PROGRAM " stream -o whole.log %d", host);
    eventually(size_of("interrupted.log") > 0 && size_of("whole.log") > 0);
    eventually(has_streamed_work(host));
    assert_int_equal(finish_process(endless, SIGINT), 0);
    assert_int_equal(finish_process(host, SIGTERM), 0);
    assert_int_equal(finish_process(to_the_end, 0), 0);

    struct answer main_thread = ASK("timed.log", .thread = "patient");
    assert_between(main_thread.elapsed, main_thread.length - 0.001, main_thread.length + 0.001);
    assert_int_equal(main_thread.end_reason, PROF_END_STOPPED);
    assert_int_equal(ASK("interrupted.log").end_reason, PROF_END_STOPPED);
    assert_int_equal(ASK("whole.log").end_reason, PROF_END_EXIT);
}

static void assert_fails(const char *arguments, int status, const char *cause)
{
    const struct command_result *result = run(PROF_PROGRAM " %s", arguments);
    assert_contains(result->err, cause);
    assert_int_equal(result->status, status);
}

TEST(failures_name_their_cause)
{
    assert_fails("stream 2000000000", 1, "there is no process 2000000000");
    assert_fails("top 2000000000", 1, "there is no process 2000000000");
    assert_fails("stream missing.sock", 1, "missing.sock");
    assert_fails("top missing.log", 1, "missing.log");
    assert_fails("stream", 2, "name one process");
    assert_fails("stream --seconds soon 1", 2, "'soon'");
    assert_fails("top --view cake x", 2, "'cake'");
    assert_fails("top --last 2h x", 2, "60s");
    assert_fails("record --no-log true", 2, "--listen");
    write_file("text", "no log at all", 13);
    assert_fails("stream text", 1, "neither a socket nor a pid");
    assert_fails("top - < /dev/null", 1, "standard input");
    assert_fails("record --listen text true", 1, "is no socket");
    assert_fails("record --listen missing/a.sock true", 1, "missing/a.sock");

    pid_t host = start_host(PATIENT " healthy a.sock");
    assert_fails("record --listen a.sock true", 1, "in use");
    finish_process(host, SIGKILL);
    assert_fails("stream a.sock", 1, "its process has ended");
}

TEST(prof_record_listens_through_exec_and_in_children)
{
    if (IS_SANITIZED) {
        skip_because("a library with a sanitizer cannot be preloaded into the system's programs");
    }
    pid_t host = start_host(PROF_PROGRAM " record --listen r.sock --no-log -- sh -c "
                                         "'cd /; sleep 60 & echo $!; exec sleep 61'");
    pid_t child = atoi(run_ok("cat host.out"));
    eventually(
        strstr(run(PROF_PROGRAM " stream --seconds 0.1 r.sock | " PROF_PROGRAM " info -")->out,
               "sleep 61"));
    eventually(
        strstr(run(PROF_PROGRAM " stream --seconds 0.1 %d | " PROF_PROGRAM " info -", child)->out,
               "sleep 60"));
    kill(child, SIGKILL);
    finish_process(host, SIGKILL);
    assert_int_equal(size_of("prof.log"), -1);

    /* A child leaves the name alone even while it is free, as it is during its parent's exec. */
    run_ok(PROF_PROGRAM " record --listen r.sock --no-log -- sh -c "
                        "'rm r.sock; env test ! -e r.sock && true'");
    run_ok(PROF_PROGRAM " record --listen r.sock -- test -S r.sock");
    assert_int_equal(size_of("r.sock"), -1);
    assert_true(size_of("prof.log") > 0);
}

TEST(without_a_terminal_top_prints_snapshots)
{
    pid_t host = start_host(PATIENT " healthy auto plain.log");
    const char *output;
    eventually(strstr(output = run_ok(PROF_PROGRAM " stream --seconds 0.7 %d | " PROF_PROGRAM
                                                   " top --interval 200ms -",
                                      host),
                      "heavy_part"));
    assert_contains(output, "ended, data");
    assert_contains(output, " server ");
    assert_lacks(output, "\033");
    assert_string_equal(run_ok(PROF_PROGRAM " top -n 2 --interval 50ms %d | grep -c ^==", host),
                        "2\n");
    pid_t follower = start_command(PROF_PROGRAM " top --interval 50ms %d > follower.out", host);
    eventually(run("grep -q heavy_part follower.out")->status == 0);
    eventually(ASK("plain.log", .stack = "*;side_job").cpu > 0);
    finish_process(host, SIGTERM);
    assert_int_equal(finish_process(follower, 0), 0);

    output = run_ok(PROF_PROGRAM " top --view tree --wall --thread 'help*' plain.log");
    assert_contains(output, "of wall time in all");
    assert_contains(output, "- do_side_jobs");
    assert_lacks(output, "serve_requests");

    output = run_ok(PROF_PROGRAM " top --wall --thread patient --process patient --recording 1 "
                                 "--from 0.1s --to 0.6s plain.log");
    const char *total = strstr(output, "thread patient, ");
    require(total);
    assert_between(atof(total + strlen("thread patient, ")), 475, 525);
    assert_contains(total, " ms of wall time");
    const struct command_result *refused = run(PROF_PROGRAM " top --process another plain.log");
    assert_int_equal(refused->status, 1);
    assert_contains(refused->err, "passes the filters");
    assert_int_equal(run(PROF_PROGRAM " top --from never plain.log")->status, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_stream_is_an_ordinary_log_that_ends_in_good_order,
                                  kill_processes),
        cmocka_unit_test_teardown(failures_name_their_cause, kill_processes),
        cmocka_unit_test_teardown(prof_record_listens_through_exec_and_in_children, kill_processes),
        cmocka_unit_test_teardown(without_a_terminal_top_prints_snapshots, kill_processes),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
