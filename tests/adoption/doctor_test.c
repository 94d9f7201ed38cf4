/* prof doctor, on machines that lack things. */
#include "adoption/installed.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <prof/reader.h>
#include <stdio.h>

#define DOCTOR "prefix/bin/prof doctor"

static const char *run_refusing(const char *call, int status)
{
    skip_unless("strace -o trace true");
    const struct command_result *result =
        run("strace -f --seccomp-bpf -o trace -e trace=%s -e inject=%s:error=EPERM " DOCTOR, call,
            call);
    assert_int_equal(result->status, status);
    return result->out;
}

TEST(it_records_and_gives_the_tick_rate)
{
    prof_reader *reader;
    const struct prof_event *begin;
    run_ok("prefix/bin/prof record true");
    require(prof_reader_open("prof.log", 0, &reader) == 0);
    require(prof_reader_next(reader, &begin) == PROF_NEXT_EVENT);
    char expected[64];
    snprintf(expected, sizeof expected, "tick rate        %.0f Hz",
             1e9 / begin->recording->tick_ns);
    prof_reader_close(reader);

    const char *out = run_ok(DOCTOR);
    assert_contains(out, "ok       recording        a trial took");
    assert_contains(out, expected);
    assert_contains(out, LIB "/libprof-preload.so");
    assert_lacks(out, "FAILED");
}

TEST(refused_calls_come_with_their_remedies)
{
    const char *out = run_refusing("perf_event_open", 0);
    assert_contains(out, "limited  higher rates");
    assert_contains(out, "perf_event_paranoid");
    assert_lacks(out, "perf events are allowed");
    assert_contains(run_refusing("process_vm_readv", 0), "limited  safe reads");
    assert_contains(run_refusing("timer_create", 1), "FAILED   recording");
}

TEST(low_limits_are_named)
{
    const char *out = run_ok("prlimit --nofile=200 --sigpending=1000 " DOCTOR);
    assert_contains(out, "limited  ulimit -n        200;");
    assert_contains(out, "limited  ulimit -i        1000;");
}

TEST(a_broken_installation_or_setting_fails)
{
    const struct command_result *result = run("PROF_SIGNAL=KILL " DOCTOR);
    assert_contains(result->out, "PROF_SIGNAL");
    assert_int_equal(result->status, 1);
    result = run("cp -a prefix broken && rm broken/" PROF_LIBDIR "/libprof-preload.so && "
                 "broken/bin/prof doctor");
    assert_contains(result->out, "FAILED   prof record");
    assert_int_equal(result->status, 1);
    assert_int_equal(run(DOCTOR " me")->status, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_records_and_gives_the_tick_rate),
        cmocka_unit_test(refused_calls_come_with_their_remedies),
        cmocka_unit_test(low_limits_are_named),
        cmocka_unit_test(a_broken_installation_or_setting_fails),
    };
    return cmocka_run_group_tests(tests, install_and_move, scratch_leave);
}
