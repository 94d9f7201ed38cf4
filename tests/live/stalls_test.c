/* prof report --stalls, on the logs of programs that really stall. */
#include "processes.h"
#include "waits.h"

#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <fnmatch.h>
#include <prof/prof.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define assert_matches(text, pattern)                                                              \
    do {                                                                                           \
        if (fnmatch((pattern), (text), 0) != 0) {                                                  \
            fail_msg("%s does not match:\n%s", (pattern), (text));                                 \
        }                                                                                          \
    } while (0)

static const char *stalls_of(const char *arguments)
{
    return run_ok(PROF_PROGRAM " report --stalls %s", arguments);
}

static bool reports(const char *log, const char *pattern)
{
    return fnmatch(pattern, run(PROF_PROGRAM " report --stalls 500ms %s.log", log)->out, 0) == 0;
}

/* They are all recorded at once, as that is mostly waiting. */
static int record_patients(void **state)
{
    static const char *const illnesses[] = {"healthy", "deadlock", "spin", "odd-names"};
    int result = scratch_enter(state);
    pid_t example = start_host(STALL_EXAMPLE " 2");
    pid_t patients[COUNT_OF(illnesses)];
    for (size_t i = 0; i < COUNT_OF(illnesses); i++) {
        patients[i] = start_host(PATIENT " %s auto %s.log", illnesses[i], illnesses[i]);
    }
    eventually(reports("deadlock", "*DEADLOCK*held by *wards*held by *wards*") &&
               reports("deadlock", "*bystander*"));
    eventually(reports("spin", "*Spinning in poll_for_ever*"));
    eventually(reports("odd-names", "*2J*wait_in_odd_region*"));
    eventually(ASK("healthy.log", .thread = "server").elapsed > 1.5);
    run_ok("cp deadlock.log killed.log");
    for (size_t i = 0; i < COUNT_OF(illnesses); i++) {
        result |= finish_process(patients[i], SIGTERM);
    }
    return result | finish_process(example, 0);
}

static double queued_seconds(const char *thread)
{
    return ASK("stall.log", .thread = thread).in_state[PROF_WAIT_FOR_CPU];
}

TEST(the_examples_stall_is_diagnosed_from_its_log)
{
    const char *report = stalls_of("500ms stall.log");
    assert_matches(report, "*Waiting for a mutex in look_up_price, 2 times\n*");
    assert_matches(
        report,
        "* s from 2*-*-* *:*:*  worker-1 (*), region order, queue=worker-1; held by refresher (*");
    assert_matches(report,
                   "*  look_up_price *  handle_order *  run_worker *holder refresher (*) was "
                   "blocked, region refresh:\n*  fetch_prices *  refresh_prices *");
    assert_lacks(report, "DEADLOCK");
    const char *duration =
        strstr(stalls_of("500ms --json --thread worker-1 stall.log"), "\"duration_ns\":");
    require(duration);
    double seconds = atof(strchr(duration, ':') + 1) / 1e9;
    /* The mutex is held for 2 s. A worker that lacks a CPU comes later, and a holder lets go later.
     */
    assert_between(seconds, 1.9 - queued_seconds("worker-1"), 2.1 + queued_seconds("refresher"));
    assert_contains(stalls_of("10s stall.log"), "No thread stayed in one place for 10.00 s");
}

TEST(filters_and_limits_apply)
{
    const char *report = stalls_of("500ms --thread worker-2 stall.log");
    assert_contains(report, "1 stall of");
    assert_lacks(report, "worker-1");
    assert_contains(stalls_of("500ms --limit 1 stall.log"), "(1 shorter");
    assert_contains(stalls_of("500ms --lines stall.log"), "stall.c:");
}

TEST(a_deadlock_is_called_one_and_a_bystander_is_not)
{
    const char *logs[] = {"500ms deadlock.log", "100ms killed.log"};
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        const char *report = stalls_of(logs[i]);
        assert_matches(
            report,
            "*DEADLOCK in take_both*  upwards (*); held by downwards (*); until the log ends\n*");
        assert_matches(report, "*DEADLOCK in take_both*  downwards (*); held by upwards (*");
        assert_matches(
            report,
            "*Waiting for a mutex in join_the_queue, 1 time\n*  bystander (*); held by upwards*");
    }
}

TEST(a_spinning_thread_is_a_stall_and_a_working_one_is_not)
{
    const char *report = stalls_of("500ms spin.log");
    assert_matches(report, "*Spinning in poll_for_ever, 1 time\n*  spinner (*), region handshake; "
                           "until the log ends\n*");
    assert_contains(stalls_of("500ms --thread server --thread helper healthy.log"),
                    "No thread stayed");
}

/* A thread that has a CPU for 4 ms at a time, and then waits 96 ms for the next turn. */
static const char *stalls_of_starved_thread(int turns)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_WALL;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    for (int i = 0; i < turns; i++) {
        test_sample(recording, "main;work", 4000);
        test_event(recording, "main;work",
                   (struct log_event){.type = RECORD_WAIT,
                                      .weight_us = 96000,
                                      .wait = {.state = WAIT_FOR_CPU, .age_us = 96000}});
    }
    test_recording_end(recording);
    test_log_save(&log, "starved.log");
    return stalls_of("500ms starved.log");
}

TEST(a_starved_thread_is_not_spinning_until_it_has_run_for_long)
{
    assert_contains(stalls_of_starved_thread(30), "No thread stayed");
    assert_contains(stalls_of_starved_thread(70), "Spinning in main");
}

TEST(idle_threads_come_last)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_WALL;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    test_sample(recording, "main;work", 100000);
    test_set_thread(recording, 101, "pool");
    test_wait(recording, "run;take_job;__pthread_cond_wait", 9000000);
    test_set_thread(recording, 102, "caller");
    test_set_tags(recording, "request", "");
    test_wait(recording, "run;await_reply;pthread_cond_wait", 2000000);
    test_set_thread(recording, 103, "loader");
    test_set_tags(recording, "", "");
    test_wait(recording, "run;load;read", 1000000);
    test_sample(recording, "run;load", 100000);
    test_recording_end(recording);
    test_log_save(&log, "pool.log");
    assert_matches(
        stalls_of("500ms pool.log"),
        "*, 1 time\n*caller (102)*, 1 time\n*loader (103)*; probably idle\n*pool (101)*");
}

TEST(names_stay_text)
{
    const char *report = stalls_of("500ms odd-names.log");
    assert_contains(report, "\\x1b[2J%s\\x0d");
    assert_lacks(report, "\033");
}

TEST(wrong_requests_name_their_cause)
{
    assert_contains(run(PROF_PROGRAM " report --stalls long stall.log")->err, "'long'");
    assert_int_equal(run(PROF_PROGRAM " report --stalls 0 stall.log")->status, 2);
    assert_int_equal(run(PROF_PROGRAM " report --stalls 1s --tree stall.log")->status, 2);
    int fd = create_log("cpu.log");
    assert_int_equal(prof_enable(fd, NULL), 0);
    disable_and_close(fd);
    const struct command_result *result = run(PROF_PROGRAM " report --stalls 1s cpu.log");
    assert_contains(result->err, "PROF_WALL");
    assert_int_equal(result->status, 1);
}

TEST(a_stopped_process_is_not_spinning)
{
    pid_t pid = start_host(PATIENT " spin auto stopped.log");
    eventually(strstr(run(PROF_PROGRAM " report stopped.log")->out, "poll_for_ever"));
    kill(pid, SIGSTOP);
    require(waitpid(pid, NULL, WUNTRACED) == pid);
    double stopped_at = now_seconds();
    sleep(1);
    double stop_seconds = now_seconds() - stopped_at;
    kill(pid, SIGCONT);
    eventually(strstr(run(PROF_PROGRAM " report --stalls 900ms --thread spinner stopped.log")->out,
                      "Stopped, or blocked in an unknown place, 1 time"));
    assert_int_equal(finish_process(pid, SIGTERM), 0);

    /* On a slow machine it may really have spun for long, but not while it was stopped. */
    assert_string_equal(
        run_ok(PROF_PROGRAM
               " report --stalls 100ms --json --thread spinner stopped.log | jq '"
               ".stalls | (map(select(.state == \"blocked\")) | max_by(.duration_ns)) as $stop | "
               "($stop.start_ns + $stop.duration_ns / 2) as $middle | $stop.duration_ns > %f and "
               "all(.state != \"spinning\" or .start_ns > $middle or .start_ns + .duration_ns < "
               "$middle)'",
               0.9e9 * stop_seconds),
        "true\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_examples_stall_is_diagnosed_from_its_log),
        cmocka_unit_test(filters_and_limits_apply),
        cmocka_unit_test(a_deadlock_is_called_one_and_a_bystander_is_not),
        cmocka_unit_test(a_spinning_thread_is_a_stall_and_a_working_one_is_not),
        cmocka_unit_test(a_starved_thread_is_not_spinning_until_it_has_run_for_long),
        cmocka_unit_test(idle_threads_come_last),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(wrong_requests_name_their_cause),
        cmocka_unit_test_teardown(a_stopped_process_is_not_spinning, kill_processes),
    };
    return cmocka_run_group_tests(tests, record_patients, scratch_leave);
}
