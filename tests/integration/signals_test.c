/* Under `prof record`, a program's signals behave as they do without it. */
#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"

#include <signal.h>
#include <stdio.h>

#define RECORD PROF_PROGRAM " record "
#define HOSTS TEST_BINARY_DIR "/hosts/programs/"

static void assert_no_way_differs(const char *options)
{
    char *ways = strdup(run_ok(HOSTS "signal_ways"));
    size_t count = 0;
    for (char *rest = ways, *way; (way = strsep(&rest, "\n")) && *way; count++) {
        char *alone = strdup(run_ok(HOSTS "signal_ways %s", way));
        assert_contains(alone, "handled");
        const char *recorded = run_ok(RECORD "%s " HOSTS "signal_ways %s", options, way);
        if (strcmp(recorded, alone) != 0) {
            fail_msg("%s gives\n%s\ninstead of\n%s", way, recorded, alone);
        }
        const struct measured *log = measure("prof.log");
        assert_has_stack("*hot_signal_ways*");
        assert_int_equal(log->totals.loss_ns[PROF_LOSS_SIGNAL_BLOCKED], 0);
        assert_int_equal(log->totals.loss_ns[PROF_LOSS_HANDLER_REPLACED], 0);
        free(alone);
    }
    assert_true(count > 20);
    free(ways);
}

TEST(no_use_of_a_signal_is_affected_by_default)
{
    assert_no_way_differs("");
}

TEST(the_sampling_signal_is_given_back_at_any_use)
{
    assert_no_way_differs("--signal URG --hz 2000");
}

TEST(an_ignored_signal_interrupts_nothing)
{
    assert_contains(run_ok("timeout 60 " RECORD HOSTS "ignored_signal 0.2"), "ok ");
    measure("prof.log");
    assert_has_stack("*hot_ignored_signal");
}

#define SHOW_CAUGHT "sed -n 's/^SigCgt:/0x/p' /proc/self/status | tr -d '\\t'"

static bool catches(const char *options, int number)
{
    return strtoull(run_ok(RECORD "%s " SHOW_CAUGHT, options), NULL, 16) >> (number - 1) & 1;
}

TEST(the_signal_can_be_chosen)
{
    assert_false(catches("", SIGURG));
    assert_true(catches("--signal ' sigStkFlt'", SIGSTKFLT));
    assert_true(catches("--signal 27", SIGPROF));
    const struct command_result *result = run(RECORD "--signal KILL true");
    assert_int_equal(result->status, 2);
    assert_contains(result->err, "--signal 'KILL' cannot be used: it must be one of URG");
}

TEST(a_chosen_signal_keeps_its_default_action)
{
    const char *command = "sh -c 'kill -USR1 $$; echo survived'";
    assert_int_equal(run("exec " RECORD "--signal USR1 %s", command)->status, 128 + SIGUSR1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_use_of_a_signal_is_affected_by_default),
        cmocka_unit_test(the_sampling_signal_is_given_back_at_any_use),
        cmocka_unit_test(an_ignored_signal_interrupts_nothing),
        cmocka_unit_test(the_signal_can_be_chosen),
        cmocka_unit_test(a_chosen_signal_keeps_its_default_action),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
