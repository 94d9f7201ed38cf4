/* The ways to switch segments. */
#include "segments.h"
#include "support/scratch.h"
#include "support/work.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

DEFINE_WORK(before)
DEFINE_WORK(after)

TEST(a_call_finishes_a_segment_with_all_before_it)
{
    prof_recording *recording = start_in("made/with/parents", (struct prof_directory_options){0});
    before(60);
    assert_int_equal(prof_rotate(recording), 0);
    assert_int_equal(finished_segments("made/with/parents")->gl_pathc, 1);
    after(60);
    assert_int_equal(prof_stop(recording), 0);

    const glob_t *segments = finished_segments("made/with/parents");
    assert_int_equal(segments->gl_pathc, 2);
    assert_int_equal(end_reason(segments->gl_pathv[0]), PROF_END_SEGMENT);
    assert_has_stack("*;before*");
    assert_has_no_stack("*;after*");
    assert_int_equal(end_reason(segments->gl_pathv[1]), PROF_END_STOPPED);
    assert_has_stack("*;after*");
    assert_has_no_stack("*;before*");
}

TEST(time_switches)
{
    prof_recording *recording = start_in("timed", (struct prof_directory_options){.rotate_ms = 50});
    eventually(disk_use("timed").finished >= 3);
    assert_int_equal(prof_stop(recording), 0);
    read_each_segment("timed");
}

TEST(size_switches)
{
    enum { SIZE = 4096, ONE_EVENT = 1024 };
    prof_recording *recording =
        start_in("sized", (struct prof_directory_options){.rotate_bytes = SIZE});
    while (disk_use("sized").finished < 3) {
        bulky_work(20);
    }
    assert_int_equal(prof_stop(recording), 0);
    const glob_t *segments = finished_segments("sized");
    for (size_t i = 0; i + 1 < segments->gl_pathc; i++) {
        assert_between(file_size(segments->gl_pathv[i]), SIZE, SIZE + ONE_EVENT);
    }
    assert_int_equal(read_each_segment("sized").lost_ns, 0);
}

TEST(a_signal_switches_and_is_harmless_afterwards)
{
    prof_recording *recording =
        start_in("signalled", (struct prof_directory_options){.rotate_signal = SIGUSR2});
    for (size_t i = 1; i <= 3; i++) {
        raise(SIGUSR2);
        eventually(disk_use("signalled").finished == i);
    }
    assert_int_equal(prof_stop(recording), 0);
    raise(SIGUSR2);
    assert_int_equal(disk_use("signalled").finished, 4);
}

TEST(a_request_file_switches_unless_it_is_from_before)
{
    prof_recording *recording = start_in("touched", (struct prof_directory_options){0});
    write_file("touched/.rotate", "", 0);
    eventually(disk_use("touched").finished == 1);
    assert_int_equal(prof_stop(recording), 0);

    recording = start_in("touched", (struct prof_directory_options){0});
    assert_int_equal(prof_flush(), 0);
    assert_int_equal(prof_flush(), 0);
    assert_int_equal(prof_stop(recording), 0);
    assert_int_equal(disk_use("touched").finished, 3);
}

static void hosts_own_handler(int number)
{
    (void)number;
}

static void assert_refused(const char *path, struct prof_directory_options options, int error,
                           const char *words)
{
    options.size = sizeof options;
    prof_recording *recording = NULL;
    assert_int_equal(prof_start_directory(path, NULL, &options, &recording), -error);
    assert_contains(prof_last_error(), words);
    assert_null(recording);
}

TEST(bad_requests_are_refused_with_their_cause)
{
    typedef struct prof_directory_options options;
    write_file("plain", "", 0);
    signal(SIGUSR1, hosts_own_handler);
    assert_refused(NULL, (options){0}, EINVAL, "NULL or empty");
    assert_refused("plain", (options){0}, ENOTDIR, "plain");
    assert_refused("plain/below", (options){0}, ENOTDIR, "plain/below");
    assert_refused("no", (options){.max_bytes = 1000}, EINVAL, "bound is too small");
    assert_refused("no", (options){.max_bytes = 1 << 20, .rotate_bytes = 1 << 20}, EINVAL, "half");
    assert_refused("no", (options){.max_files = 1}, EINVAL, "one file");
    assert_refused("no", (options){.on_timeout = 2}, EINVAL, "on_timeout");
    assert_refused("no", (options){.rotate_signal = SIGKILL}, EINVAL, "signal 9");
    assert_refused("no", (options){.rotate_signal = -1}, EINVAL, "signal -1");
    assert_refused("no", (options){.rotate_signal = SIGUSR1}, EBUSY, "handles signal");
    assert_int_equal(access("no", F_OK), -1);

    prof_recording *recording;
    int log = create_log("plain.log");
    assert_int_equal(prof_start(log, NULL, &recording), 0);
    assert_int_equal(prof_rotate(recording), -EINVAL);
    assert_int_equal(prof_stop(recording), 0);
    assert_int_equal(prof_rotate(recording), -ENOENT);
    close(log);
}

static _Thread_local volatile sig_atomic_t was_handled_here;

static void note_thread(int number)
{
    (void)number;
    was_handled_here = true;
}

TEST(a_blocked_signal_switches_until_the_host_takes_it_over)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    prof_recording *recording =
        start_in("blocked", (struct prof_directory_options){.rotate_signal = SIGHUP});
    kill(getpid(), SIGHUP);
    eventually(disk_use("blocked").finished == 1);

    signal(SIGHUP, note_thread);
    kill(getpid(), SIGHUP);
    assert_int_equal(prof_flush(), 0);
    assert_int_equal(prof_stop(recording), 0);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    assert_true(was_handled_here);
}

static atomic_bool is_churn_over;

static void *end_at_once(void *unused)
{
    return unused;
}

static void *churn_threads(void *unused)
{
    while (!is_churn_over) {
        pthread_t threads[8];
        for (size_t i = 0; i < COUNT_OF(threads); i++) {
            threads[i] = spawn(end_at_once, NULL);
        }
        for (size_t i = 0; i < COUNT_OF(threads); i++) {
            join(threads[i]);
        }
    }
    return unused;
}

TEST(names_sort_by_time_beside_threads_that_end_as_they_are_found)
{
    struct prof_options wall = {.size = sizeof wall, .hz = 1000, .flags = PROF_WALL};
    struct prof_directory_options small = {.size = sizeof small, .rotate_bytes = 2048};
    prof_recording *recording;
    assert_int_equal(prof_start_directory("churn", &wall, &small, &recording), 0);
    assert_int_equal(prof_rotate(recording), 0);
    char *first = strdup(finished_segments("churn")->gl_pathv[0]);
    pthread_t thread = spawn(churn_threads, NULL);
    bulky_work(1000);
    is_churn_over = true;
    join(thread);
    assert_int_equal(prof_stop(recording), 0);
    assert_string_equal(finished_segments("churn")->gl_pathv[0], first);
    free(first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_finishes_a_segment_with_all_before_it),
        cmocka_unit_test(time_switches),
        cmocka_unit_test(size_switches),
        cmocka_unit_test(a_signal_switches_and_is_harmless_afterwards),
        cmocka_unit_test(a_request_file_switches_unless_it_is_from_before),
        cmocka_unit_test(bad_requests_are_refused_with_their_cause),
        cmocka_unit_test(a_blocked_signal_switches_until_the_host_takes_it_over),
        cmocka_unit_test(names_sort_by_time_beside_threads_that_end_as_they_are_found),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
