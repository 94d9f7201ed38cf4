/* prof record --pid, and the viewers that fall back on it. */
#include "stage.h"

#include <stdlib.h>

struct times {
    double user;
    double system;
};

static struct times times_of_target(void)
{
    char *rest;
    double user = strtod(run_ok("cat times"), &rest);
    return (struct times){user, strtod(rest, NULL)};
}

/* The counters include time that a hypervisor takes away, and the target's own clocks do not. */
static void assert_adds_up(const struct measured *log, double seconds)
{
    assert_between(log->seconds, 0.97 * seconds, 1.25 * seconds + 0.02);
}

TEST(present_and_future_threads_and_children_are_sampled_undisturbed)
{
    pid_t target = start_target("threads 2 ready await threads 3 join child 100 work 100");
    const struct measured *log = run_to_end(target, attach("--pid %d", target));
    assert_int_equal(log->summary.recordings, 2);
    assert_int_equal(log->summary.unfinished_recordings, 0);
    assert_adds_up(log, 0.7);
    assert_between(log->totals.truncated_ns, 0, 0.02 * (double)log->totals.cpu_ns);
    assert_between(seconds_in(WHOLE_HOT_STACK), 0.16, 0.26);
    assert_adds_up(measure_only("prof.log", PROF_FILTER_THREAD, "worker"), 0.5);
    assert_contains(run_ok("bin/prof info prof.log"), "work 100 (from outside)\n");
}

TEST(children_that_are_there_already_are_sampled)
{
    pid_t shell = start_host("%s sh -c './target ready await work 100; true'", without_privilege());
    run_to_end(shell, attach("--pid %d", shell));
    assert_adds_up(measure_only("prof.log", PROF_FILTER_PROCESS, "target"), 0.1);
}

TEST(several_pids_may_be_given_in_any_usual_way)
{
    pid_t first = start_target("ready await");
    pid_t second = start_target("ready await");
    static const char *const between[] = {",", " ", " --pid ", "', '", "'\n'"};
    for (size_t i = 0; i < COUNT_OF(between); i++) {
        run_ok("bin/prof record --pid %d%s%d --duration 1ms", first, between[i], second);
        assert_int_equal(measure("prof.log")->summary.recordings, 2);
    }
    assert_contains(run_ok("bin/prof dump prof.log"), "duration");
}

TEST(ctrl_c_ends_the_log_in_good_order_and_a_kill_harms_nobody)
{
    pid_t target = start_target("ready await work 50");
    assert_int_equal(finish_process(attach("--pid %d", target), SIGINT), 0);
    assert_contains(run_ok("bin/prof dump prof.log && rm prof.log"), "reason=\"stopped\"");
    assert_int_equal(finish_process(attach("--pid %d", target), SIGKILL), 128 + SIGKILL);
    run_ok("touch go");
    assert_int_equal(finish_process(target, 0), 0);
}

TEST(samples_that_are_dropped_while_prof_is_stopped_are_counted)
{
    pid_t target = start_target("ready await work 600 times");
    pid_t recorder = attach("--hz 1000 --pid %d", target);
    kill(recorder, SIGSTOP);
    run_ok("touch go");
    assert_int_equal(finish_process(target, 0), 0);
    assert_int_equal(finish_process(recorder, SIGCONT), 0);
    const struct measured *log = measure("prof.log");
    assert_adds_up(log, 0.6);
    assert_between(log->totals.lost_ns, 0.1e9, 0.75e9);
    assert_between(log->totals.lost_samples + log->totals.samples, 580, 770);
    assert_between(log->totals.loss_ns[PROF_LOSS_KERNEL_TIME], 0, 0.02e9);
    assert_contains(log->notes, "prof fell behind");
}

TEST(time_in_the_kernel_is_shown_as_such)
{
    if (strstr(run("%s bin/prof doctor", without_privilege())->out, "with stacks for time")) {
        skip_because("this user may sample the kernel");
    }
    pid_t target = start_target("ready await calls 300 work 300 times");
    const struct measured *log = run_to_end(target, attach("--pid %d", target));
    struct times times = times_of_target();
    assert_adds_up(log, times.user + times.system);
    assert_between(seconds_in("\\[kernel]") / log->seconds, 0.42, 0.6);
    assert_between(seconds_in(WHOLE_HOT_STACK) / log->seconds, 0.4, 0.55);
}

TEST(root_gets_its_stacks_and_on_request_the_kernels_frames)
{
    require_root();
    skip_unless("bin/prof record --kernel true");
    run_ok("bin/prof record --outside ./target calls 200");
    double seconds = measure("prof.log")->seconds;
    assert_between(seconds_in("_start;*;hot_calls;syscall") / seconds, 0.8, 1.001);
    run_ok("bin/prof record --kernel ./target calls 200");
    seconds = measure("prof.log")->seconds;
    assert_between(seconds_in("_start;*;hot_calls;syscall;*sys_getrandom*") / seconds, 0.7, 1.001);
}

TEST(a_directory_is_switched_and_kept_within_its_bounds)
{
    pid_t target = start_target("threads 2 ready forever");
    pid_t recorder = start_command("%s bin/prof record --dir segments --rotate 50ms --max-files 3 "
                                   "--pid %d",
                                   without_privilege(), target);
    eventually(run("ls segments | grep -E '0([6-9]|[1-9][0-9]+)[.]open'")->status == 0);
    assert_int_equal(finish_process(recorder, SIGTERM), 0);
    assert_between(strtol(run_ok("ls segments/*.log | wc -l"), NULL, 10), 2, 3);
    assert_string_equal(run("for each in segments/*; do bin/prof info $each; done")->err, "");

    run_ok("rm -r segments");
    recorder = start_command("bin/prof record --dir segments --pid %d", target);
    eventually(run("ls segments/*.open")->status == 0);
    run_ok("bin/prof rotate segments && ls segments/*.log");
    assert_int_equal(finish_process(recorder, SIGTERM), 0);
}

static bool shows_hot_leaf(const char *arguments, pid_t target)
{
    const struct command_result *result =
        run("%s sh -c 'P=%d; bin/prof %s'", without_privilege(), target, arguments);
    assert_int_equal(result->status, 0);
    assert_contains(result->err, "does not listen, so it is sampled from outside");
    return strstr(result->out, "hot_leaf") != NULL;
}

TEST(viewers_fall_back_on_it_and_leave_nothing_running)
{
    pid_t target = start_target("ready forever");
    eventually(shows_hot_leaf("stream --seconds 0.2 $P | bin/prof report -", target));
    eventually(shows_hot_leaf("top --interval 200ms --count 2 $P", target));
    if (PROF_HAS_MICROHTTPD) {
        skip_unless("command -v curl");
        pid_t server = start_command("bin/prof serve --port 0 %d >said 2>&1", target);
        eventually(run("grep -q http said")->status == 0);
        const char *get = "curl -s $(grep -om1 'http://[0-9.:]*' said)";
        eventually(run("%s/?seconds=1 | grep -q hot_leaf", get)->status == 0);
        assert_contains(run_ok("%s/debug/pprof/wall?seconds=1", get), "no wall time");
        finish_process(server, SIGTERM);
    }
    eventually(
        run("cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -e '--pi[d] %d '", target)->status ==
        1);
}

static void assert_refused(const char *arguments, pid_t pid, int status, const char *cause)
{
    const struct command_result *result =
        run("%s sh -c 'P=%d; %s'", without_privilege(), pid, arguments);
    assert_contains(result->err, cause);
    assert_int_equal(result->status, status);
    assert_int_equal(access("prof.log", F_OK), -1);
}

TEST(each_refusal_names_its_cause_and_leaves_no_log)
{
    pid_t target = start_target("idlers 20 ready await");
    run_ok("cp " WITHOUT_PERF ".");
    assert_refused("./without_perf bin/prof record --pid $P", target, 1, "seccomp filter");
    assert_refused("./without_perf bin/prof record --outside true", target, 1, "CAP_PERFMON");
    assert_refused("./without_perf bin/prof top $P", target, 1, "outside: perf events are refused");
    assert_contains(run("./without_perf bin/prof doctor")->out, "limited  from outside     perf");
    assert_refused("bin/prof record --pid $P,2000000000", target, 1, "no process 2000000000");
    assert_refused("bin/prof record --pid redis", target, 2, "'redis' is no pid");
    assert_refused("bin/prof record --pid \"\"", target, 2, "no pid");
    assert_refused("bin/prof record --pid $P -- true", target, 2, "nor a command");
    assert_refused("bin/prof record --pid $P --wall", target, 2, "--wall needs the library");
    assert_refused("bin/prof record --pid $P --spans", target, 2, "--spans needs the library");
    assert_refused("bin/prof record --outside --heap true", target, 2, "--heap needs the library");
    assert_refused("ulimit -n 100; bin/prof record --pid $P", target, 1, "raise ulimit -Hn");
    pid_t private = start_target("private ready await");
    assert_refused("bin/prof record --pid $P", private, 1, "not dumpable");
    assert_refused("bin/prof stream $P >/dev/null", private, 1, "not dumpable");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED_TEST(present_and_future_threads_and_children_are_sampled_undisturbed),
        STAGED_TEST(children_that_are_there_already_are_sampled),
        STAGED_TEST(several_pids_may_be_given_in_any_usual_way),
        STAGED_TEST(ctrl_c_ends_the_log_in_good_order_and_a_kill_harms_nobody),
        STAGED_TEST(samples_that_are_dropped_while_prof_is_stopped_are_counted),
        STAGED_TEST(time_in_the_kernel_is_shown_as_such),
        STAGED_TEST(root_gets_its_stacks_and_on_request_the_kernels_frames),
        STAGED_TEST(a_directory_is_switched_and_kept_within_its_bounds),
        STAGED_TEST(viewers_fall_back_on_it_and_leave_nothing_running),
        STAGED_TEST(each_refusal_names_its_cause_and_leaves_no_log),
    };
    return cmocka_run_group_tests(tests, stage_set, scratch_leave);
}
