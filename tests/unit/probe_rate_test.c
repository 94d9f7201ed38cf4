#include "support/test.h"
#include "waits/probe_rate.h"

#define HOUR_NS (3600 * NS_PER_SECOND)

/* The interval that a steady process settles at, if a round costs 60 us with its wake-up. */
static double settled_ms(double cores, uint32_t hz, uint64_t age_ns)
{
    struct probe_rounds rounds = {0};
    uint64_t interval_ns = probe_interval_ns(&rounds, hz, age_ns);
    for (int i = 0; i < 500; i++) {
        probe_rounds_add(&rounds, interval_ns, (uint64_t)(cores * (double)interval_ns), 30000);
        interval_ns = probe_interval_ns(&rounds, hz, age_ns);
    }
    return (double)interval_ns / 1e6;
}

TEST(a_process_pays_for_its_probes_with_its_cpu_time)
{
    assert_between(settled_ms(0, 250, HOUR_NS), 100, 100);
    assert_between(settled_ms(0.5, 250, HOUR_NS), 19.9, 20.1);
    assert_between(settled_ms(4, 250, HOUR_NS), 10, 10);
}

TEST(a_short_recording_gets_them_anyway)
{
    assert_between(settled_ms(0, 250, NS_PER_SECOND), 10, 10);
    assert_between(settled_ms(0, 250, 3 * NS_PER_SECOND), 30, 30);
}

TEST(the_sampling_rate_moves_the_interval_both_ways)
{
    assert_between(settled_ms(0, 1000, HOUR_NS), 29.9, 30.1);
    assert_between(settled_ms(4, 20, 0), 50, 50);
    assert_between(settled_ms(4, 1, 0), 100, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_pays_for_its_probes_with_its_cpu_time),
        cmocka_unit_test(a_short_recording_gets_them_anyway),
        cmocka_unit_test(the_sampling_rate_moves_the_interval_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
