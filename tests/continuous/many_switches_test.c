/* Compares the segments of a busy recording with one made beside them. */
#include "segments.h"
#include "support/scratch.h"
#include "support/work.h"

#include <stdatomic.h>

DEFINE_WORK(between_switches)

static atomic_bool is_over;

static void *work_until_over(void *unused)
{
    while (!is_over) {
        bulky_work(1);
    }
    return unused;
}

TEST(a_thousand_switches_lose_and_double_nothing)
{
    enum { SWITCHES = 1000 };
    prof_pause(); /* so that both recordings cover the very same time */
    int log = create_log("beside.log");
    assert_int_equal(prof_enable(log, NULL), 0);
    prof_recording *recording =
        start_in("thousand", (struct prof_directory_options){.rotate_ms = PROF_NEVER});
    prof_resume();
    pthread_t worker = spawn(work_until_over, NULL);
    for (int i = 0; i < SWITCHES; i++) {
        between_switches(0.5);
        assert_int_equal(prof_rotate(recording), 0);
    }
    is_over = true;
    join(worker);
    prof_pause();
    assert_int_equal(prof_stop(recording), 0);
    assert_int_equal(prof_disable(log), 0);
    prof_resume();
    close(log);

    assert_int_equal(disk_use("thousand").finished, SWITCHES + 1);
    assert_int_equal(disk_use("thousand").open, 0);
    struct prof_totals beside = measure("beside.log")->totals;
    double in_worker = seconds_in("*;work_until_over;*");
    struct prof_totals sum = read_each_segment("thousand");
    print_message("%ju samples\n", (uintmax_t)sum.samples);
    assert_true(sum.samples >= 100);
    assert_int_equal(sum.samples, beside.samples);
    assert_int_equal(sum.cpu_ns, beside.cpu_ns);

    const struct measured *whole = measure("thousand");
    assert_int_equal(whole->summary.recordings, 1);
    assert_int_equal(whole->summary.warnings, 0);
    assert_int_equal(whole->totals.samples, beside.samples);
    assert_between(seconds_in("*;work_until_over;*"), in_worker - 1e-9, in_worker + 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_switches_lose_and_double_nothing),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
