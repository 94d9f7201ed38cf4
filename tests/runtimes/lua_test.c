/* The example host, on the system's Lua. */
#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#ifndef LUA_HOST
#define LUA_HOST ""
#endif

/* A round is too short for the machine's speed to change much, and its three parts are sampled at
 * even intervals. Each part is then off by less than one sample, with a standard deviation of at
 * most half a sample. Over 60 rounds with 500 samples in all, that is 0.8 points. */
TEST(a_known_split_comes_out_within_three_points)
{
    run_ok(LUA_HOST " lines " EXAMPLES_DIR "/split.lua split.log");
    const struct measured *log = measure("split.log");
    assert_string_equal(log->notes, "");
    double all = seconds_in("*;churn*");
    double sixty = seconds_in("*;run_script;lua_pcallk;*;(main chunk);round;sixty;churn*") / all;
    double thirty = seconds_in("*;round;*;host_times;lua_callk;*;thirty;churn*") / all;
    double ten = seconds_in("*;round;*;lua_resume;*;ten;*churn*") / all;
    print_message("%.1f / %.1f / %.1f of %ju samples\n", 100 * sixty, 100 * thirty, 100 * ten,
                  (uintmax_t)log->totals.samples);
    assert_between(sixty, 0.57, 0.63);
    assert_between(thirty, 0.27, 0.33);
    assert_between(ten, 0.07, 0.13);
    assert_has_no_stack("*doomed*;churn*");

    const char *lines = run_ok(PROF_PROGRAM " report --script-only --lines split.log");
    assert_contains(lines, "churn  split.lua:6\n");
    assert_contains(lines, "sixty  split.lua:11\n");
}

TEST(every_view_and_export_shows_script_frames)
{
    run_ok("ROUNDS=5 " LUA_HOST " calls " EXAMPLES_DIR "/split.lua views.log");
    static const char *const commands[] = {
        "report views.log",
        "report --tree views.log",
        "report --lines views.log",
        "report --json views.log",
        "dump views.log",
        "annotate sixty views.log",
        "export --format folded views.log",
        "export --format pprof views.log | gzip -d",
        "export --format html views.log",
        "export --format speedscope views.log",
        "export --format firefox views.log",
        "export --format callgrind views.log",
        "merge views.log",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        run_ok(PROF_PROGRAM " %s | grep -a sixty", commands[i]);
    }
    const char *top =
        run_ok(PROF_PROGRAM " top --script-only --view tree --cumulative -n 1 views.log");
    assert_contains(top, "sixty");
    assert_lacks(top, "lua_pcallk");
}

static void assert_script_stack(const char *folded, const char *stack)
{
    char line[256];
    snprintf(line, sizeof line, "\n%s ", stack);
    assert_contains(folded, line);
    char leaf[64];
    snprintf(leaf, sizeof leaf, "%s ", strrchr(stack, ';'));
    assert_null(strstr(strstr(folded, leaf) + 1, leaf));
}

TEST(stacks_are_right_after_errors_and_in_coroutines)
{
    static const char *const modes[] = {"lines", "calls"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        run_ok(LUA_HOST " %s " TEST_SOURCE_DIR "/runtimes/errors.lua errors.log", modes[i]);
        assert_string_equal(measure("errors.log")->notes, "");
        assert_has_stack("*;(main chunk);catcher;in_after_pcall;*;host_crunch");
        const char *folded =
            run_ok("echo; " PROF_PROGRAM " export --format folded --script-only errors.log");
        assert_script_stack(folded, "(main chunk);catcher;in_after_pcall");
        assert_script_stack(folded, "(main chunk);catcher;in_handler");
        assert_script_stack(folded, "(main chunk);catcher;in_after_try");
        assert_script_stack(folded, "(main chunk);in_tail");
        assert_script_stack(folded, "(main chunk);outer;inner;in_nested");
        assert_script_stack(folded, "(main chunk);outer;in_after_yield");
        assert_script_stack(folded, "(main chunk);outer;in_after_death");
    }
}

int main(void)
{
    if (!LUA_HOST[0]) {
        exit_skipped("built without Lua");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_split_comes_out_within_three_points),
        cmocka_unit_test(every_view_and_export_shows_script_frames),
        cmocka_unit_test(stacks_are_right_after_errors_and_in_coroutines),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
