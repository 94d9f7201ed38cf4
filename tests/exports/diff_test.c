/* prof diff. */
#include "exports/logs.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

/* With single spaces, so that the tests do not depend on the columns' widths. */
#define DIFF(arguments) PROF_PROGRAM " diff " arguments " >out && tr -s ' ' <out"

static int status_of_gate(const char *limit, struct run_shape before, struct run_shape after)
{
    write_run_log("a.log", before);
    write_run_log("b.log", after);
    return run(PROF_PROGRAM " diff --fail-over %s a.log b.log", limit)->status;
}

/* Four functions make 9 changes, so the error is sqrt(2 ln(18 / 0.05)) = 3.431 standard errors.
 * For parse that is 3.431 * sqrt(900 + 300) * 4 ms. That of the total is the assumed 5%. */
TEST(the_largest_change_comes_first_and_noise_is_left_out)
{
    assert_string_equal(run_ok(DIFF("before.log after.log")),
                        "CPU time: 6.80 s before, 5.64 s after: -1.16 s +/- 340.0 ms (-17%)\n"
                        "\n change error before after own time\n"
                        " -2.40 s 475.4 ms -67% 3.60 s 1.20 s parse\n"
                        " +1.20 s 411.7 ms +100% 1.20 s 2.40 s render\n"
                        "\n change error before after with callees\n"
                        " -1.16 s 765.4 ms -17% 6.80 s 5.64 s main\n");
    assert_contains(run_ok(DIFF("--all before.log after.log")), "noise 2.00 s 2.04 s query\n");
}

TEST(a_share_that_grows_only_because_others_shrink_is_no_change)
{
    write_run_log("a.log", (struct run_shape){.parse = 900, .query = 300});
    write_run_log("b.log", (struct run_shape){.query = 300, .render = 100});
    const char *text = run_ok(DIFF("a.log b.log"));
    assert_lacks(text, "query");
    assert_contains(text, "gone 3.60 s 0 parse");
    assert_contains(text, "new 0 400.0 ms render");
}

static unsigned random_count(unsigned short seed[3], unsigned mean)
{
    enum { CHANCES_PER_SAMPLE = 50 };
    unsigned count = 0;
    for (unsigned i = 0; i < mean * CHANCES_PER_SAMPLE; i++) {
        count += erand48(seed) < 1.0 / CHANCES_PER_SAMPLE;
    }
    return count;
}

TEST(runs_that_differ_by_chance_show_no_change)
{
    unsigned short seed[3] = {1, 2, 3};
    for (unsigned pair = 0; pair < 20; pair++) {
        for (unsigned build = 0; build < 2; build++) {
            struct run_shape shape = {.build = build, .query = random_count(seed, 60)};
            shape.render = random_count(seed, 2);
            shape.parse = 662 - shape.query - shape.render; /* the kernel measures the total */
            write_run_log(build ? "b.log" : "a.log", shape);
        }
        assert_contains(run_ok(DIFF("a.log b.log")), "\nNo significant change.\n");
    }
}

TEST(the_gate_fails_only_on_real_growth_over_the_limit)
{
    struct run_shape base = {.parse = 5000, .query = 5000};
    assert_int_equal(status_of_gate("5%", base, base), 0);
    assert_int_equal(status_of_gate("5%", base, (struct run_shape){1, 1000, 5000, 0}), 0);
    assert_int_equal(status_of_gate("5%", base, (struct run_shape){1, 5450, 5000, 0}), 0);
    assert_int_equal(status_of_gate("4%", base, (struct run_shape){1, 5450, 5000, 0}), 1);
    assert_int_equal(status_of_gate("5%", base, (struct run_shape){1, 5300, 5300, 0}), 1);
    assert_int_equal(status_of_gate("0%", base, (struct run_shape){1, 5100, 5000, 0}), 0);

    const struct command_result *result =
        run(PROF_PROGRAM " diff --fail-over 5%% before.log after.log");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "render grew by 1.20 s +/- 411.7 ms, which is 17.6%");
}

TEST(the_gate_says_when_it_cannot_see)
{
    const struct command_result *result =
        run(PROF_PROGRAM " diff --fail-over 5%% before.log before.log");
    assert_int_equal(result->status, 0);
    assert_contains(result->err, "a growth of 5% can go unseen");

    result = run(PROF_PROGRAM " diff --fail-over 5%% before.log empty.log");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "empty.log has no time to compare");
}

TEST(filters_and_wall_time_apply_to_both_runs)
{
    assert_contains(run_ok(DIFF("--wall --thread main shop.log - <shop.log")),
                    "Wall time: 2.00 s before, 2.00 s after");
}

TEST(recursion_counts_once_and_names_stay_inert)
{
    write_deep_log("deep.log");
    assert_contains(run_ok(DIFF("--all deep.log hostile.log")), "4.0 ms 0 walk\n");
    assert_contains(run_ok(DIFF("--all deep.log hostile.log")), "0 40.0 ms " INERT_NAME "\n");
    assert_lacks(run_ok(DIFF("--format html deep.log hostile.log")), "<img");
}

TEST(bad_arguments_are_named)
{
    static const char *const cases[][2] = {
        {"before.log", "two logs"},
        {"--before before.log after.log", "--before and --after"},
        {"before.log --after after.log", "--before and --after"},
        {"--json -f html before.log after.log", "choose one"},
        {"- -", "only one"},
        {"--format pdf before.log after.log", "no format 'pdf'"},
        {"--fail-over 0.05 before.log after.log", "such as 5%, not '0.05'"},
        {"--fail-over nan% before.log after.log", "not 'nan%'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct command_result *result = run(PROF_PROGRAM " diff %s", cases[i][0]);
        assert_int_equal(result->status, 2);
        assert_contains(result->err, cases[i][1]);
    }
    assert_contains(run(PROF_PROGRAM " diff -o after.log before.log after.log")->err, "being read");
}

TEST(one_run_a_side_shows_a_growth_of_the_total_unless_that_is_sampled)
{
    struct run_shape base = {.parse = 100, .query = 100};
    assert_int_equal(status_of_gate("5%", base, (struct run_shape){1, 150, 116, 0}), 1);
    assert_contains(run_ok(DIFF("a.log b.log")), "The likeliest is parse: +200.0 ms +/- ");
    assert_contains(run_ok(DIFF("shop.log shop.log")), "+/- 90.0 ms");
    assert_contains(run_ok(DIFF("--region request shop.log shop.log")), "+/- 306.9 ms");
}

/* The pooled deviation of parse is 10 samples, and its standard error 10 * sqrt(2 / 3) * 4 ms.
 * At 4 degrees of freedom, |t| exceeds 4.604 with a chance of 1%. */
TEST(several_runs_are_judged_by_their_spread)
{
    for (unsigned i = 0; i < 3; i++) {
        char path[16];
        snprintf(path, sizeof path, "old%u.log", i);
        write_run_log(path, (struct run_shape){.parse = 100 + 10 * i, .query = 100});
        snprintf(path, sizeof path, "new%u.log", i);
        write_run_log(path, (struct run_shape){.parse = 100 + 10 * i, .query = 115});
    }
    const char *text = run_ok(DIFF("--before old?.log --after new?.log") " | tee globbed");
    assert_contains(text,
                    "840.0 ms before, 900.0 ms after: +60.0 ms +/- 150.4 ms (within the error)\n");
    assert_contains(text, "means of 3 runs before and 3 after");
    assert_contains(text, "+15% 400.0 ms 460.0 ms query\n");
    assert_lacks(text, "parse");
    run_ok(DIFF("--after new0.log --before old0.log --before=old1.log --after new1.log new2.log "
                "--before old2.log") " | cmp globbed -");
    run_ok(DIFF("-f html --before old?.log --after new0.log"));
    assert_contains(
        run(PROF_PROGRAM " diff --fail-over 10%% --before old?.log --after new?.log")->err,
        "a growth of 17.9% can go unseen");
    assert_contains(run(PROF_PROGRAM " diff --before old0.log ./old0.log --after new?.log")->err,
                    "./old0.log is the same run as old0.log");
}

TEST(json_tells_a_regression_from_a_failure)
{
    static const char *const cases[][2] = {
        {"--fail-over 5% before.log after.log", "1 [\"regression\",[\"render\"]]\n"},
        {"--fail-over 20% before.log after.log", "0 [\"pass\",[]]\n"},
        {"before.log after.log", "0 [\"regression\",[\"render\"]]\n"},
        {"--fail-over 5% before.log missing.log", "1 [\"failure\",[]]\n"},
        {"before.log empty.log", "1 [\"failure\",[]]\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(
            run_ok(PROF_PROGRAM " diff --json -o verdict %s; printf '%%s ' $?; "
                                "jq -c '[.verdict, [.own[]? | select(.over_limit).name]]' verdict",
                   cases[i][0]),
            cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_change_comes_first_and_noise_is_left_out),
        cmocka_unit_test(a_share_that_grows_only_because_others_shrink_is_no_change),
        cmocka_unit_test(runs_that_differ_by_chance_show_no_change),
        cmocka_unit_test(the_gate_fails_only_on_real_growth_over_the_limit),
        cmocka_unit_test(the_gate_says_when_it_cannot_see),
        cmocka_unit_test(filters_and_wall_time_apply_to_both_runs),
        cmocka_unit_test(recursion_counts_once_and_names_stay_inert),
        cmocka_unit_test(bad_arguments_are_named),
        cmocka_unit_test(one_run_a_side_shows_a_growth_of_the_total_unless_that_is_sampled),
        cmocka_unit_test(several_runs_are_judged_by_their_spread),
        cmocka_unit_test(json_tells_a_regression_from_a_failure),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
