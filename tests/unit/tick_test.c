/* What is decided by the length of the kernel's tick. Debian's kernels all tick at 250 Hz, so the
 * others are staged. */
#include "sampler/timers.h"
#include "support/test.h"

static long staged_tick_ns;

int __wrap_clock_getres(clockid_t clock, struct timespec *resolution);

int __wrap_clock_getres(clockid_t clock, struct timespec *resolution)
{
    *resolution =
        (struct timespec){.tv_nsec = clock == CLOCK_MONOTONIC_COARSE ? staged_tick_ns : 1};
    return 0;
}

TEST(the_default_rate_is_250_hz_or_a_slower_ticks)
{
    const struct {
        long tick_ns;
        uint32_t default_hz;
        uint32_t tick_hz;
    } kernels[] = {
        {10000000, 100, 100}, {4000000, 250, 250}, {3333333, 250, 300},
        {1000000, 250, 1000}, {999848, 250, 1000}, /* some round the tick to their timer's steps */
    };
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        staged_tick_ns = kernels[i].tick_ns;
        assert_int_equal(tick_ns(), kernels[i].tick_ns);
        assert_int_equal(default_rate(), kernels[i].default_hz);
        assert_false(is_above_tick_rate(default_rate()));
        assert_false(is_above_tick_rate(kernels[i].tick_hz));
        assert_true(is_above_tick_rate(kernels[i].tick_hz * 11 / 10));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_rate_is_250_hz_or_a_slower_ticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
