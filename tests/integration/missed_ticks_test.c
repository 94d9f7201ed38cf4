/* A program that the tick misses is sampled by perf events at the default rate, and never harmed.
 */
#include "sampler/kernel_timers.h"
#include "support/command.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"
#include "support/test.h"

#include <linux/perf_event.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_SECONDS 0.004

static const struct command_result *result;

static int set_up(void **state)
{
    int error = scratch_enter(state);
    run_ok("cp " TEST_BINARY_DIR "/tick_dodger " TEST_BINARY_DIR "/without_perf .");
    copy_programs_here();
    return error;
}

static void skip_without_perf_events(void)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes, .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1};
    long event =
        prctl(PR_GET_SECCOMP) == 0 ? syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) : -1;
    if (event < 0 || timer_safety() != TIMERS_SAFE) {
        skip_because("perf events are refused here");
    }
    close((int)event);
}

/* Unprivileged, where such a user may have perf events. */
static void record(const char *mode, int status)
{
    skip_without_perf_events();
    bool is_for_all = atoi(run_ok("cat /proc/sys/kernel/perf_event_paranoid")) <= 2;
    unlink("log");
    result = run("exec %s bin/prof record -o log ./tick_dodger %s",
                 is_for_all ? without_privilege() : "", mode);
    assert_contains(result->out, "events 2\n");
    assert_int_equal(result->status, status);
}

static double truth_of(const char *name)
{
    const char *line = strstr(result->out, name);
    require(line);
    return strtod(line + strlen(name), NULL);
}

/* Five standard deviations of independent samples, and a tenth for the calls by which it dodges. */
static void assert_found(const char *name)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "*%s*", name);
    double truth = truth_of(name);
    double bound = 5 * sqrt(truth * PERIOD_SECONDS);
    assert_between(seconds_in(pattern), 0.9 * truth - bound, truth + bound);
}

static void assert_time_adds_up(void)
{
    const struct measured *log = measure("log");
    double reported = log->seconds + (double)log->totals.overhead_ns / 1e9;
    assert_between(reported, 0.9 * result->cpu_seconds, 1.15 * result->cpu_seconds);
}

TEST(user_code_gets_its_time)
{
    record("user", 0);
    assert_time_adds_up();
    assert_found("hot_large");
    assert_found("hot_small");
}

TEST(user_code_does_not_get_the_kernels_time)
{
    record("kernel", 0);
    assert_time_adds_up();
    assert_found("hot_large");
    measure_only("log", PROF_FILTER_MODE, "kernel");
    assert_has_stack("*hot_kernel*read*");
    assert_has_no_stack("*;hot_large");
}

TEST(threads_shorter_than_the_period_get_their_time)
{
    record("threads", 0);
    assert_time_adds_up();
    assert_found("hot_small");
}

TEST(a_full_queue_of_signals_does_not_kill)
{
    record("full-queue", 0);
}

TEST(sigio_stays_the_hosts)
{
    record("look-at-sigio", 0);
    record("own-sigio", 128 + SIGIO);
    record("sent-sigio", 128 + SIGIO);
}

TEST(a_filter_that_kills_for_perf_events_never_sees_one)
{
    unlink("log");
    assert_contains(run_ok("./without_perf --kill bin/prof record -o log ./tick_dodger none"),
                    "events 0\n");
    const struct measured *log = measure("log");
    assert_true(log->seconds > 0.9);
    assert_string_equal(log->notes, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(user_code_gets_its_time),
        cmocka_unit_test(user_code_does_not_get_the_kernels_time),
        cmocka_unit_test(threads_shorter_than_the_period_get_their_time),
        cmocka_unit_test(a_full_queue_of_signals_does_not_kill),
        cmocka_unit_test(sigio_stays_the_hosts),
        cmocka_unit_test(a_filter_that_kills_for_perf_events_never_sees_one),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
