/* Recordings that overlap, recordings of chosen threads, and pauses. */
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <prof/prof.h>
#include <stdio.h>
#include <unistd.h>

DEFINE_WORK(outer_work)
DEFINE_WORK(inner_work)
DEFINE_WORK(other_work)
DEFINE_WORK(paused_work)

static const struct prof_options this_thread = {sizeof this_thread, .flags = PROF_THIS_THREAD};
static int shared_fd;

TEST(an_outer_recording_includes_an_inner_one_and_both_count_it_once)
{
    int outer = create_log("outer");
    int inner = create_log("inner");
    assert_int_equal(prof_enable(outer, NULL), 0);
    outer_work(80);
    assert_int_equal(prof_enable(inner, &(struct prof_options){sizeof this_thread, .hz = 2000}), 0);
    inner_work(80);
    assert_int_equal(prof_disable(inner), 0);
    outer_work(80);
    assert_int_equal(prof_disable(outer), 0);
    close(outer);
    close(inner);

    measure("inner");
    assert_has_no_stack("*outer_work*");
    double inner_seconds = seconds_in("*inner_work*");
    assert_true(inner_seconds > 0);
    struct prof_totals whole = measure("outer")->totals;
    assert_has_stack("*outer_work*");
    assert_between(seconds_in("*inner_work*") - inner_seconds, -1e-9, 1e-9);
    assert_int_equal(measure("inner outer")->totals.samples, whole.samples);
    assert_int_equal(measure("outer inner")->totals.weight_ns, whole.weight_ns);
}

static void *stop_recording(void *recording)
{
    assert_int_equal(prof_stop(recording), 0);
    return NULL;
}

TEST(twenty_recordings_end_in_any_order_on_any_thread)
{
    enum { COUNT = 20 };
    int fds[] = {create_log("even"), create_log("odd")};
    prof_recording *recordings[COUNT];
    for (int i = 0; i < COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "r%d", i);
        struct prof_options options = {sizeof options, .name = name, .hz = 100 + 50 * i};
        assert_int_equal(prof_start(fds[i % 2], &options, &recordings[i]), 0);
    }
    inner_work(150);
    for (int i = 0; i < COUNT; i++) {
        join(spawn(stop_recording, recordings[i * 7 % COUNT]));
    }
    close(fds[0]);
    close(fds[1]);

    const struct measured *log = measure("even odd");
    assert_int_equal(log->summary.recordings, COUNT);
    assert_int_equal(log->summary.warnings, 0);
    double seconds = seconds_in("*inner_work*");
    assert_true(seconds > 0);
    for (int i = 0; i < COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "r%d", i);
        measure_only("even odd", PROF_FILTER_RECORDING, name);
        assert_between(seconds_in("*inner_work*") - seconds, -1e-9, 1e-9);
    }
}

TEST(enabling_twice_is_counted_and_the_first_options_stand)
{
    int fd = create_log("log");
    assert_int_equal(prof_enable(fd, &(struct prof_options){sizeof this_thread, .name = "first"}),
                     0);
    assert_int_equal(prof_enable(fd, &(struct prof_options){sizeof this_thread, .name = "second"}),
                     0);
    assert_int_equal(prof_disable(fd), 0);
    outer_work(60);
    assert_int_equal(prof_disable(fd), 0);
    assert_int_equal(prof_disable(fd), -ENOENT);
    close(fd);
    const struct measured *log = measure("log");
    assert_int_equal(log->summary.recordings, 1);
    assert_string_equal(prof_reader_recording(log->reader, 0)->name, "first");
    assert_has_stack("*outer_work*");
}

static void *join_for_a_while(void *unused)
{
    other_work(60);
    assert_int_equal(prof_enable(shared_fd, NULL), 0);
    inner_work(60);
    assert_int_equal(prof_disable(shared_fd), 0);
    other_work(60);
    return unused;
}

TEST(a_chosen_thread_takes_part_from_its_enable_to_its_disable)
{
    int whole = create_log("whole");
    shared_fd = create_log("log");
    assert_int_equal(prof_enable(whole, NULL), 0);
    assert_int_equal(prof_enable(shared_fd, &this_thread), 0);
    pthread_t thread = spawn(join_for_a_while, NULL);
    outer_work(60);
    join(thread);
    assert_int_equal(prof_disable(shared_fd), 0);
    assert_int_equal(prof_disable(whole), 0);
    close(shared_fd);
    close(whole);
    measure("log");
    assert_has_stack("*outer_work*");
    assert_has_stack("*inner_work*");
    assert_has_no_stack("*other_work*");
    measure("whole");
    assert_has_stack("*other_work*");
}

static void *enable_and_end(void *unused)
{
    assert_int_equal(prof_enable(shared_fd, &this_thread), 0);
    inner_work(60);
    return unused;
}

TEST(a_recording_outlives_its_only_thread)
{
    await_idle_library();
    shared_fd = create_log("log");
    join(spawn(enable_and_end, NULL));
    other_work(150);
    assert_int_equal(prof_disable(shared_fd), 0);
    close(shared_fd);
    assert_int_equal(measure("log")->summary.warnings, 0);
    assert_has_stack("*inner_work*");
    assert_has_no_stack("*other_work*");
}

static void *work_while_paused(void *unused)
{
    paused_work(150);
    return unused;
}

TEST(a_pause_is_counted_and_nothing_in_the_library_undoes_it)
{
    int fd = create_log("log");
    prof_resume();
    prof_pause();
    assert_int_equal(prof_enable(fd, NULL), 0);
    prof_pause();
    prof_resume();
    assert_int_equal(prof_flush(), 0);
    assert_int_equal(prof_disable(fd), 0);
    assert_int_equal(prof_enable(fd, NULL), 0);
    join(spawn(work_while_paused, NULL));
    paused_work(150);
    prof_resume();
    double start = process_seconds();
    outer_work(100);
    double unpaused = process_seconds() - start;
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    /* A sample at either edge may stand for up to six ticks from beyond it. */
    assert_between(measure("log")->seconds, unpaused - 0.03, unpaused + 0.06);
    assert_has_stack("*outer_work*");
    assert_has_no_stack("*paused_work*");
}

static void *pause_own_thread(void *unused)
{
    prof_thread_resume();
    prof_thread_pause();
    prof_thread_pause();
    prof_thread_resume();
    paused_work(200);
    prof_thread_resume();
    inner_work(60);
    return unused;
}

TEST(a_thread_pauses_alone)
{
    int fd = create_log("log");
    assert_int_equal(prof_enable(fd, NULL), 0);
    pthread_t thread = spawn(pause_own_thread, NULL);
    outer_work(100);
    join(thread);
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    measure("log");
    assert_has_stack("*outer_work*");
    assert_has_stack("*inner_work*");
    assert_has_no_stack("*paused_work*");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outer_recording_includes_an_inner_one_and_both_count_it_once),
        cmocka_unit_test(twenty_recordings_end_in_any_order_on_any_thread),
        cmocka_unit_test(enabling_twice_is_counted_and_the_first_options_stand),
        cmocka_unit_test(a_chosen_thread_takes_part_from_its_enable_to_its_disable),
        cmocka_unit_test(a_recording_outlives_its_only_thread),
        cmocka_unit_test(a_pause_is_counted_and_nothing_in_the_library_undoes_it),
        cmocka_unit_test(a_thread_pauses_alone),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
