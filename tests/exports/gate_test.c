/* How often prof diff's gate is right, over simulated runs of one second at 250 Hz, five a side. */
#include "export/student.h"
#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>

enum {
    COMPARISONS = 100,
    RUNS = 5,
    SECOND_US = 1000000,
    TICK_US = 4000,
    MOST_FUNCTIONS = 500,
    GROWN = 2
};

struct job {
    unsigned function_count; /* the Nth takes a share in proportion to 1 / N */
    bool is_interleaved;     /* they take turns far faster than samples; else each runs once */
    double noise;            /* the standard deviation of a run's speed */
};

static unsigned short seed[3] = {1, 2, 3};

static double normal_random(void)
{
    double radius = sqrt(-2 * log(1 - erand48(seed)));
    return radius * cos(2 * M_PI * erand48(seed));
}

static void write_run(const char *path, struct job job, double growth)
{
    double sum = 0;
    for (unsigned i = 0; i < job.function_count; i++) {
        sum += 1.0 / (i + 1);
    }
    double scale_us = SECOND_US * (1 + job.noise * normal_random());
    double ends_us[MOST_FUNCTIONS];
    double total_us = 0;
    for (unsigned i = 0; i < job.function_count; i++) {
        total_us += scale_us * (1 / (sum * (i + 1)) + (i == GROWN ? growth : 0));
        ends_us[i] = total_us;
    }
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    uint64_t now_us = 0;
    for (uint64_t step_us = 1 + (uint64_t)nrand48(seed) % TICK_US;
         now_us + step_us < (uint64_t)total_us; step_us = TICK_US) {
        now_us += step_us;
        double place_us = job.is_interleaved ? total_us * erand48(seed) : (double)now_us;
        unsigned function = 0;
        while (function + 1 < job.function_count && ends_us[function] < place_us) {
            function++;
        }
        char stack[64];
        snprintf(stack, sizeof stack, "main;part%u;f%u", function % 4, function);
        test_sample(recording, stack, step_us);
    }
    test_loss(recording, LOSS_FIRST_UNSAMPLED, (uint64_t)total_us - now_us);
    test_recording_end(recording);
    test_log_save(&log, path);
}

struct outcome {
    unsigned failed;  /* at the limit */
    unsigned changed; /* in any way */
    unsigned named;   /* the function that grew */
};

static struct outcome compare_often(struct job job, double growth, const char *limit)
{
    struct outcome outcome = {0};
    for (unsigned i = 0; i < COMPARISONS; i++) {
        for (unsigned j = 0; j < 2 * RUNS; j++) {
            char path[16];
            snprintf(path, sizeof path, "%s%u.log", j < RUNS ? "old" : "new", j);
            write_run(path, job, j < RUNS ? 0 : growth);
        }
        const struct command_result *result =
            run(PROF_PROGRAM " diff --fail-over %s --before old?.log --after new?.log", limit);
        assert_int_equal(result->status, strstr(result->err, " grew by ") != NULL);
        outcome.failed += result->status == 1;
        outcome.changed += !strstr(result->out, "No significant change");
        outcome.named += strstr(result->err, "f2 grew by ") != NULL;
    }
    print_message("%u functions, %s, noise %g%%, growth %g%%: %u failed, %u changed, %u named\n",
                  job.function_count, job.is_interleaved ? "interleaved" : "in turn",
                  100 * job.noise, 100 * growth, outcome.failed, outcome.changed, outcome.named);
    return outcome;
}

TEST(a_growth_of_four_percent_in_steady_work_is_caught)
{
    struct outcome in_turn = compare_often((struct job){10, false, 0.01}, 0.04, "2%");
    assert_between(in_turn.failed, 99, 100);
    assert_between(in_turn.named, 95, 100);
    assert_between(compare_often((struct job){MOST_FUNCTIONS, true, 0.01}, 0.04, "2%").failed, 95,
                   100);
}

TEST(equal_runs_rarely_raise_an_alarm_however_noisy)
{
    static const struct job jobs[] = {
        {10, false, 0.01}, {10, true, 0.1}, {MOST_FUNCTIONS, true, 0.01}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_between(compare_often(jobs[i], 0, "0%").changed, 0, 4);
    }
}

TEST(critical_values_are_those_of_the_tables)
{
    assert_between(student_critical_value(1, 0.05), 12.705, 12.707);
    assert_between(student_critical_value(2, 0.01), 9.924, 9.926);
    assert_between(student_critical_value(7, 0.001), 5.407, 5.409);
    assert_between(student_critical_value(8, 0.01), 3.354, 3.356);
    assert_between(student_critical_value(1000, 0.05), 1.961, 1.963);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_growth_of_four_percent_in_steady_work_is_caught),
        cmocka_unit_test(equal_runs_rarely_raise_an_alarm_however_noisy),
        cmocka_unit_test(critical_values_are_those_of_the_tables),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
