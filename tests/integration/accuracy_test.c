/* Whether the time adds up, and lands where it was spent. All of this holds on a busy machine too;
 * tests/bench/accuracy measures what holds only on an idle one. */
#include "base/gvisor.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <fcntl.h>
#include <math.h>
#include <prof/prof.h>
#include <signal.h>
#include <unistd.h>

DEFINE_WORK(work_a)
DEFINE_WORK(work_b)
DEFINE_WORK(hidden_work)

#define LONGEST_SAMPLE (is_gvisor() ? 0.06 : 0.024) /* six ticks, in seconds */

enum { HIGHEST_HZ = 10000 };

static int fd;
static double start_seconds;

static void begin(uint32_t hz)
{
    fd = create_log("log");
    assert_int_equal(prof_enable(fd, &(struct prof_options){sizeof(struct prof_options), .hz = hz}),
                     0);
    start_seconds = process_seconds();
}

/* The bound is 2%, and one sample of the longest kind for what falls across the two ends. */
static const struct measured *end_with_balanced_books(void)
{
    double charged = process_seconds() - start_seconds;
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    const struct measured *log = measure("log");
    double reported = log->seconds + (double)log->totals.overhead_ns / 1e9;
    assert_between(reported, 0.98 * charged - LONGEST_SAMPLE, 1.02 * charged + LONGEST_SAMPLE);
    return log;
}

/* The books would balance with no sample at all, so most of the time must be where it was spent. */
static void assert_mostly_sampled(const char *pattern, double spent)
{
    assert_between(seconds_in(pattern), 0.75 * spent, spent + LONGEST_SAMPLE);
}

/* Five standard deviations of a share that is estimated from so many independent samples. */
static void assert_share(double share, double truth, double samples)
{
    double bound = 5 * sqrt(truth * (1 - truth) / samples);
    assert_between(share, truth - bound, truth + bound);
}

static void *work_for(void *milliseconds)
{
    work_a((double)(intptr_t)milliseconds);
    return NULL;
}

static const struct measured *work_on_two_threads(uint32_t hz)
{
    begin(hz);
    pthread_t thread = spawn(work_for, (void *)300);
    work_a(300);
    join(thread);
    double charged = process_seconds() - start_seconds;
    const struct measured *log = end_with_balanced_books();
    double spent = charged - (double)log->totals.overhead_ns / 1e9;
    double slowed = (double)log->totals.loss_ns[PROF_LOSS_THROTTLED] / 1e9;
    if (hz == HIGHEST_HZ && slowed > spent / 8) {
        skip_because("this CPU is too slow for the highest rate");
    }
    assert_mostly_sampled("*work_a*", spent);
    return log;
}

TEST(the_books_balance_up_to_the_tick_rate)
{
    work_on_two_threads(100);
    work_on_two_threads(250);
}

static void assert_rate_is_reached(const struct measured *log, double hz)
{
    if (strstr(log->notes, "perf events")) {
        skip_because("perf events are refused here");
    }
    double achieved = (double)log->totals.samples / ((double)log->totals.cpu_ns / 1e9);
    assert_between(achieved, 0.5 * hz, 1.5 * hz);
}

TEST(the_books_balance_and_the_rate_is_reached_above_it)
{
    assert_rate_is_reached(work_on_two_threads(1000), 1000);
}

TEST(the_highest_rate_is_reached)
{
    assert_rate_is_reached(work_on_two_threads(HIGHEST_HZ), HIGHEST_HZ);
}

TEST(one_hertz_takes_a_sample_a_second)
{
    begin(1);
    for (double end = thread_seconds() + 1.1; thread_seconds() < end;) {
        work_a(100);
    }
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    const struct measured *log = measure("log");
    assert_in_range(log->totals.samples, 1, 2);
    assert_int_equal(log->totals.cpu_ns, log->totals.samples * 1000000000);
}

TEST(threads_too_short_to_find_are_counted_as_unsampled)
{
    begin(0);
    for (int i = 0; i < 300; i++) {
        join(spawn(work_for, (void *)1));
    }
    double start = thread_seconds();
    work_b(200);
    double spent = thread_seconds() - start;
    assert_true(end_with_balanced_books()->totals.loss_ns[PROF_LOSS_NOT_COVERED] > 0);
    assert_mostly_sampled("*work_b*", spent);
}

TEST(time_with_the_signal_blocked_goes_to_no_function)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    for (uint32_t hz = 250; hz <= 1000; hz *= 4) {
        begin(hz);
        double first = thread_seconds();
        work_a(100);
        double start = thread_seconds();
        pthread_sigmask(SIG_BLOCK, &all, &before);
        hidden_work(400);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        double hidden = thread_seconds() - start;
        work_a(100);
        double visible = thread_seconds() - first - hidden;
        const struct measured *log = end_with_balanced_books();
        assert_mostly_sampled("*work_a*", visible);
        assert_true((double)log->totals.unsampled_ns / 1e9 > hidden - 1.25 * LONGEST_SAMPLE);
        if (!is_gvisor()) { /* whose /proc does not show what a thread blocks */
            assert_true((double)log->totals.loss_ns[PROF_LOSS_SIGNAL_BLOCKED] / 1e9 > hidden / 2);
        }
        assert_has_no_stack("*hidden_work*");
    }
}

__attribute__((noinline)) static void in_kernel(int zeros)
{
    static char buffer[1 << 20];
    for (int i = 0; i < 10000; i++) {
        require(read(zeros, buffer, sizeof buffer) > 0);
    }
}

TEST(kernel_time_goes_to_the_function_that_spent_it)
{
    int zeros = open("/dev/zero", O_RDONLY);
    for (uint32_t hz = 250; hz <= 1000; hz *= 4) {
        begin(hz);
        double start = thread_seconds();
        in_kernel(zeros);
        double kernel = thread_seconds() - start;
        work_a(200);
        const struct measured *log = end_with_balanced_books();
        double unsampled = (double)log->totals.unsampled_ns / 1e9;
        /* A sample of the longest kind may fall across either end. */
        assert_between(seconds_in("*in_kernel*"), kernel - unsampled - LONGEST_SAMPLE,
                       kernel + LONGEST_SAMPLE);
        if (strstr(log->notes, "time in system calls")) { /* an old kernel */
            assert_between(unsampled, 0.75 * kernel, kernel + LONGEST_SAMPLE);
        } else {
            assert_mostly_sampled("*in_kernel*", kernel);
        }
    }
    close(zeros);
}

static void *serve_requests(void *seed_value)
{
    unsigned seed = (unsigned)(uintptr_t)seed_value;
    for (int i = 0; i < 400; i++) {
        prof_label_set("type", i % 4 ? "large" : "small");
        work_a(0.5 + rand_r(&seed) % 1000 / 1000.0);
    }
    return NULL;
}

TEST(labels_split_identical_stacks)
{
    begin(1000);
    pthread_t pool[] = {spawn(serve_requests, (void *)1), spawn(serve_requests, (void *)2)};
    join(pool[0]);
    join(pool[1]);
    double charged = process_seconds() - start_seconds;
    charged -= (double)end_with_balanced_books()->totals.overhead_ns / 1e9;
    assert_mostly_sampled("*work_a*", charged);
    double large = measure_only("log", PROF_FILTER_LABEL, "type=large")->seconds;
    double small = measure_only("log", PROF_FILTER_LABEL, "type=small")->seconds;
    assert_true(small + large > 0.75 * charged);
    assert_share(small / (small + large), 0.25, (small + large) * 250);
}

TEST(short_cycles_add_up)
{
    if (is_gvisor()) {
        skip_because("gVisor's system calls take longer than these cycles");
    }
    fd = create_log("log");
    double start = process_seconds();
    double within = 0; /* most of the two calls' own time is in no recording */
    for (int i = 0; i < 1000; i++) {
        assert_int_equal(prof_enable(fd, NULL), 0);
        within -= thread_seconds();
        work_a(1);
        within += thread_seconds();
        assert_int_equal(prof_disable(fd), 0);
    }
    double charged = process_seconds() - start;
    close(fd);
    const struct measured *log = measure("log");
    assert_int_equal(log->summary.recordings, 1000);
    assert_between(log->seconds, 0.98 * within, 1.15 * charged);
    assert_between(seconds_in("*work_a*"), 0.6 * within, 1.15 * charged);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_books_balance_up_to_the_tick_rate),
        cmocka_unit_test(the_books_balance_and_the_rate_is_reached_above_it),
        cmocka_unit_test(the_highest_rate_is_reached),
        cmocka_unit_test(threads_too_short_to_find_are_counted_as_unsampled),
        cmocka_unit_test(time_with_the_signal_blocked_goes_to_no_function),
        cmocka_unit_test(kernel_time_goes_to_the_function_that_spent_it),
        cmocka_unit_test(labels_split_identical_stacks),
        cmocka_unit_test(short_cycles_add_up),
        cmocka_unit_test(one_hertz_takes_a_sample_a_second),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
