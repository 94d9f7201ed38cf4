#include "sampler/weigher.h"
#include "support/test.h"

enum { TICK = 4000 };

static struct weigher weigher;
static uint64_t now_us;
static uint64_t kernel_us;

/* A tick's signal after so much CPU time, and so much time asleep besides. */
static struct weight tick(uint32_t cpu_us, uint32_t asleep_us, enum interruption place,
                          bool is_fast)
{
    now_us += cpu_us + asleep_us;
    kernel_us += place == INTERRUPTED_IN_KERNEL ? cpu_us / TICK * TICK : 0;
    return weigh_tick(&weigher,
                      &(struct tick){now_us * 1000, cpu_us - 1, place, is_fast, {0, kernel_us}, 0});
}

static void begin(bool is_fast)
{
    weigher = (struct weigher){.tick_us = TICK, .interval_us = 1};
    kernel_us = 0;
    if (is_fast) {
        weigh_fast_signal(&weigher, TICK, INTERRUPTED_IN_USER_CODE);
    }
    tick(TICK, 0, INTERRUPTED_IN_USER_CODE, is_fast);
}

static void assert_weight(struct weight weight, uint64_t sampled_us, uint64_t unsampled_us)
{
    assert_int_equal(weight.sampled_us, sampled_us);
    assert_int_equal(weight.unsampled_us, unsampled_us);
}

TEST(the_first_signal_weighs_a_whole_tick)
{
    weigher = (struct weigher){.tick_us = TICK, .interval_us = 1};
    assert_weight(tick(300, 0, INTERRUPTED_IN_USER_CODE, false), TICK, 0);
    assert_weight(tick(300, 3700, INTERRUPTED_IN_USER_CODE, false), 300, 0);
}

TEST(a_slow_timer_weighs_its_period)
{
    weigher = (struct weigher){.tick_us = TICK, .interval_us = 100000};
    assert_weight(weigh_tick(&weigher, &(struct tick){.now_ns = 1}), 100000, 0);
}

TEST(a_long_gap_is_not_put_on_the_code_after_it)
{
    begin(false);
    assert_weight(tick(3 * TICK, 50000, INTERRUPTED_IN_USER_CODE, false), 3 * TICK, 0);
    assert_weight(tick(100 * TICK, 50000, INTERRUPTED_IN_USER_CODE, false), 6 * TICK, 94 * TICK);
}

TEST(blocked_time_goes_to_no_function)
{
    begin(false);
    struct weight weight = tick(9000, 0, INTERRUPTED_BY_UNBLOCKING, false);
    assert_weight(weight, 0, 9000);
    assert_int_equal(weight.reason, LOSS_SIGNAL_BLOCKED);
    assert_weight(tick(5 * TICK, 0, INTERRUPTED_IN_USER_CODE, false), 0, 5 * TICK);

    weigher = (struct weigher){.tick_us = TICK, .interval_us = 1};
    assert_weight(tick(9000, 0, INTERRUPTED_BY_UNBLOCKING, true), 0, 9000);
}

TEST(a_long_system_call_gets_the_ticks_that_fell_in_it)
{
    begin(false);
    assert_weight(tick(20 * TICK + 2500, 0, INTERRUPTED_IN_KERNEL, false), 20 * TICK, 0);
    assert_weight(tick(1500, 0, INTERRUPTED_IN_USER_CODE, false), TICK, 0);
}

TEST(a_system_call_does_not_get_user_time_that_was_hidden_before_it)
{
    begin(false);
    struct tick after_a_handler = {(now_us + 50 * TICK) * 1000, 50 * TICK - 1,
                                   INTERRUPTED_IN_KERNEL};
    assert_weight(weigh_tick(&weigher, &after_a_handler), 0, 50 * TICK);
}

TEST(kernel_ticks_get_what_fast_signals_leave)
{
    begin(true);
    assert_weight(weigh_fast_signal(&weigher, 1000, INTERRUPTED_IN_USER_CODE), 1000, 0);
    assert_weight(tick(TICK, 0, INTERRUPTED_IN_USER_CODE, true), 0, 0);
    assert_weight(weigh_fast_signal(&weigher, 1000, INTERRUPTED_IN_USER_CODE), 1000, 0);
    assert_weight(tick(TICK, 0, INTERRUPTED_IN_KERNEL, true), 2 * TICK - 2000, 0);
}

TEST(a_kernel_tick_stands_for_more_only_while_the_thread_keeps_to_the_kernel)
{
    begin(true);
    assert_weight(tick(15 * TICK, 50000, INTERRUPTED_IN_USER_CODE, true), 0, 0);
    assert_weight(tick(TICK, 0, INTERRUPTED_IN_KERNEL, true), 16 * TICK, 0);

    tick(15 * TICK, 50000, INTERRUPTED_IN_USER_CODE, true);
    for (int i = 0; i < 100; i++) {
        weigh_fast_signal(&weigher, TICK, INTERRUPTED_IN_USER_CODE);
        tick(TICK, 0, INTERRUPTED_IN_USER_CODE, true);
    }
    assert_in_range(tick(TICK, 0, INTERRUPTED_IN_KERNEL, true).sampled_us, TICK, 7 * TICK);
}

/* The mean over all first periods, for a thread that is in user code from `from_us` to its end. */
static double mean_of_early_signals(uint32_t from_us, uint32_t life_us)
{
    uint64_t sum_us = 0;
    for (uint32_t first_us = 1; first_us <= TICK; first_us++) {
        weigher = (struct weigher){.pace = {TICK, first_us}, .due_us = first_us};
        for (uint32_t at_us = first_us; at_us <= life_us; at_us += first_us) {
            if (at_us > from_us) {
                sum_us += weigh_early_signal(&weigher, first_us, at_us, INTERRUPTED_IN_USER_CODE)
                              .sampled_us;
            }
        }
    }
    return (double)sum_us / TICK;
}

TEST(early_signals_give_short_threads_their_user_time)
{
    assert_between(mean_of_early_signals(0, 1000), 990, 1010);
    assert_between(mean_of_early_signals(600, 1000), 390, 410);
    assert_between(mean_of_early_signals(0, 10000), 9500, 10500);
}

TEST(a_first_tick_leaves_user_code_to_the_perf_events_that_cover_it)
{
    weigher = (struct weigher){.tick_us = TICK, .interval_us = 1, .covered_us = 1000};
    assert_weight(tick(300, 0, INTERRUPTED_IN_USER_CODE, false), 0, 0);
    weigher = (struct weigher){.tick_us = TICK, .interval_us = 1, .covered_us = 1000};
    assert_weight(tick(300, 0, INTERRUPTED_IN_KERNEL, false), TICK, 0);
    weigher = (struct weigher){.tick_us = TICK, .interval_us = 1, .covered_us = 1000};
    assert_weight(tick(2 * TICK, 50000, INTERRUPTED_IN_USER_CODE, false), 2 * TICK - 1000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_signal_weighs_a_whole_tick),
        cmocka_unit_test(a_slow_timer_weighs_its_period),
        cmocka_unit_test(a_long_gap_is_not_put_on_the_code_after_it),
        cmocka_unit_test(blocked_time_goes_to_no_function),
        cmocka_unit_test(a_long_system_call_gets_the_ticks_that_fell_in_it),
        cmocka_unit_test(a_system_call_does_not_get_user_time_that_was_hidden_before_it),
        cmocka_unit_test(kernel_ticks_get_what_fast_signals_leave),
        cmocka_unit_test(a_kernel_tick_stands_for_more_only_while_the_thread_keeps_to_the_kernel),
        cmocka_unit_test(early_signals_give_short_threads_their_user_time),
        cmocka_unit_test(a_first_tick_leaves_user_code_to_the_perf_events_that_cover_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
