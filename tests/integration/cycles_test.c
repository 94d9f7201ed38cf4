/* Enabling and disabling: what reaches the log, and what is refused. */
#include "support/command.h"
#include "support/eventually.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <fcntl.h>
#include <prof/prof.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

DEFINE_WORK(work_a)
DEFINE_WORK(work_b)
DEFINE_WORK(not_recorded)

static atomic_bool is_finished;

static off_t size_of(int fd)
{
    struct stat status;
    require(fstat(fd, &status) == 0);
    return status.st_size;
}

TEST(both_cycles_on_one_descriptor_are_in_the_profile)
{
    int fd = create_log("log");
    assert_int_equal(prof_enable(fd, NULL), 0);
    work_a(100);
    assert_int_equal(prof_disable(fd), 0);
    not_recorded(50);
    prof_recording *recording;
    assert_int_equal(prof_start(fd, NULL, &recording), 0);
    work_b(100);
    assert_int_equal(prof_stop(recording), 0);
    close(fd);

    const struct measured *log = measure("log");
    assert_int_equal(log->summary.recordings, 2);
    assert_int_equal(log->summary.warnings, 0);
    assert_has_stack("_start;*;main;*;both_cycles*;work_a*");
    assert_has_stack("_start;*;main;*;both_cycles*;work_b*");
    assert_has_no_stack("*not_recorded*");
}

static void *spin_until_finished(void *name)
{
    pthread_setname_np(pthread_self(), name);
    while (!is_finished) {
        work_a(1);
    }
    return NULL;
}

static void *spin_briefly(void *name)
{
    pthread_setname_np(pthread_self(), name);
    work_b(300);
    return NULL;
}

TEST(threads_from_before_and_after_are_sampled_by_name)
{
    is_finished = false;
    pthread_t early = spawn(spin_until_finished, "early");
    int fd = create_log("log");
    assert_int_equal(prof_enable(fd, NULL), 0);
    join(spawn(spin_briefly, "late"));
    assert_int_equal(prof_disable(fd), 0);
    is_finished = true;
    join(early);
    close(fd);

    measure_only("log", PROF_FILTER_THREAD, "early");
    assert_has_stack("*;spin_until_finished;work_a*");
    assert_has_no_stack("?truncated?*work_a*");
    measure_only("log", PROF_FILTER_THREAD, "late");
    assert_has_stack("*work_b*");
    assert_has_no_stack("*work_a*");
}

TEST(nothing_is_written_after_a_disable)
{
    is_finished = false;
    pthread_t threads[] = {spawn(spin_until_finished, "one"), spawn(spin_until_finished, "two")};
    struct prof_options options = PROF_OPTIONS_INIT;
    options.hz = 10000;
    int fd = create_log("log");
    off_t size = 0;
    for (int i = 0; i < 100; i++) {
        assert_int_equal(size_of(fd), size);
        assert_int_equal(prof_enable(fd, &options), 0);
        usleep(i % 2 ? 0 : i * 20);
        assert_int_equal(prof_disable(fd), 0);
        size = size_of(fd);
        usleep(i == 99 ? 250000 : 500);
    }
    assert_int_equal(size_of(fd), size);
    is_finished = true;
    join(threads[0]);
    join(threads[1]);
    close(fd);
    const struct measured *log = measure("log");
    assert_int_equal(log->summary.recordings, 100);
    assert_int_equal(log->summary.warnings, 0);
}

static void assert_refused(int result, int error, const char *cause)
{
    assert_int_equal(result, -error);
    assert_contains(prof_last_error(), cause);
}

TEST(a_bad_descriptor_is_refused_by_name)
{
    int read_only = open("/dev/null", O_RDONLY);
    int directory = open(".", O_RDONLY);
    errno = 77;
    assert_refused(prof_enable(-1, NULL), EBADF, "not open");
    assert_refused(prof_enable(999, NULL), EBADF, "999 is not open");
    assert_refused(prof_enable(read_only, NULL), EBADF, "not open for writing");
    assert_refused(prof_enable(directory, NULL), EISDIR, "directory");
    assert_refused(prof_disable(read_only), ENOENT, "no recording is enabled");
    assert_int_equal(errno, 77);
    close(read_only);
    close(directory);
}

TEST(a_bad_option_is_refused_and_changes_nothing)
{
    int fd = create_log("log");
    const uint32_t size = sizeof(struct prof_options);
    assert_refused(prof_enable(fd, &(struct prof_options){0}), EINVAL, "PROF_OPTIONS_INIT");
    assert_refused(prof_enable(fd, &(struct prof_options){size, .flags = 1 << 20}), EINVAL,
                   "flags");
    assert_refused(prof_enable(fd, &(struct prof_options){size, .hz = 10001}), EINVAL, "10001 Hz");
    assert_refused(prof_enable(fd, &(struct prof_options){size, .max_depth = 5000}), EINVAL,
                   "max_depth");
    assert_refused(prof_start(fd, NULL, NULL), EINVAL, "NULL");

    struct {
        struct prof_options known;
        uint64_t from_the_future;
    } newer = {{.size = sizeof newer}, 1};
    assert_refused(prof_enable(fd, &newer.known), EINVAL, "newer");
    assert_int_equal(prof_disable(fd), -ENOENT);
    assert_int_equal(size_of(fd), 0);

    newer.from_the_future = 0;
    assert_int_equal(prof_enable(fd, &newer.known), 0);
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
}

TEST(a_handle_is_good_once)
{
    int fd = create_log("log");
    prof_recording *recording;
    assert_int_equal(prof_start(fd, NULL, &recording), 0);
    assert_int_equal(prof_disable(fd), -ENOENT);
    assert_int_equal(prof_stop(recording), 0);
    assert_refused(prof_stop(recording), ENOENT, "stopped already");
    assert_int_equal(prof_stop(NULL), 0);
    close(fd);
}

TEST(a_reused_number_begins_a_new_recording)
{
    int fd = create_log("first");
    assert_int_equal(prof_enable(fd, NULL), 0);
    work_a(50);
    assert_int_equal(prof_flush(), 0);
    int second = create_log("second");
    require(dup2(second, fd) == fd);
    assert_int_equal(prof_enable(fd, NULL), 0);
    work_b(50);
    assert_int_equal(prof_disable(fd), 0);
    assert_int_equal(prof_disable(fd), -ENOENT);
    close(fd);
    close(second);

    assert_int_equal(measure("first")->summary.warnings, 0);
    assert_has_stack("*work_a*");
    assert_has_no_stack("*work_b*");
    measure("second");
    assert_has_stack("*work_b*");
}

__attribute__((noinline)) static void descend(int levels)
{
    if (levels) {
        descend(levels - 1);
    } else {
        work_a(60);
    }
    __asm__ volatile("");
}

TEST(each_recording_keeps_its_own_depth)
{
    int shallow = create_log("shallow");
    int deep = create_log("deep");
    struct prof_options options = PROF_OPTIONS_INIT;
    options.max_depth = 3;
    assert_int_equal(prof_enable(shallow, &options), 0);
    options.max_depth = 2000;
    assert_int_equal(prof_enable(deep, &options), 0);
    descend(600);
    assert_int_equal(prof_disable(shallow), 0);
    assert_int_equal(prof_disable(deep), 0);
    close(shallow);
    close(deep);
    measure("shallow");
    assert_has_stack("?truncated?;descend;descend;work_a*");
    assert_has_no_stack("*descend;descend;descend;work_a*");
    measure("deep");
    assert_has_stack("_start;*descend;descend;descend*");
}

TEST(a_flush_and_the_stats_agree_with_the_log)
{
    int fd = create_log("log");
    struct prof_options options = PROF_OPTIONS_INIT;
    options.name = "load";
    assert_int_equal(prof_enable(fd, &options), 0);
    work_a(100);
    prof_pause();
    assert_int_equal(prof_flush(), 0);
    struct prof_recording_stats stats = PROF_STATS_INIT;
    assert_int_equal(prof_fd_stats(fd, &stats), 0);
    const struct measured *log = measure_only("log", PROF_FILTER_RECORDING, "load");
    assert_true(stats.samples > 0);
    assert_int_equal(stats.samples, log->totals.samples);
    assert_int_equal(stats.sampled_ns, log->totals.cpu_ns);
    assert_in_range(stats.bytes, 1, size_of(fd));
    assert_between(stats.achieved_hz - 1e9 * (double)stats.samples / (double)stats.sampled_ns, -1,
                   1);
    prof_resume();
    assert_int_equal(prof_disable(fd), 0);
    assert_int_equal(prof_fd_stats(fd, &stats), -ENOENT);
    close(fd);
}

static void on_signal(int number)
{
    (void)number;
    work_b(100);
    __asm__ volatile("");
}

TEST(a_stack_goes_through_a_signal_frame)
{
    int fd = create_log("log");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    assert_int_equal(prof_enable(fd, NULL), 0);
    raise(SIGUSR1);
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    measure("log");
    assert_has_stack("_start;*;a_stack_goes_through*;on_signal;work_b*");
    assert_has_no_stack("?truncated?*work_b*");
}

TEST(nothing_is_left_running_after_the_last_recording)
{
    skip_unless("test -e /proc/self/timers");
    int descriptors = count_entries("/proc/self/fd");
    int fd = create_log("log");
    assert_int_equal(
        prof_enable(fd, &(struct prof_options){sizeof(struct prof_options), .hz = 2000}), 0);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors + 1);
    assert_contains(run_ok("cat /proc/%d/timers", getpid()), "ID:");
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    await_idle_library();
    assert_int_equal(count_entries("/proc/self/task"), 1);
    assert_string_equal(run_ok("cat /proc/%d/timers", getpid()), "");
}

static long collector_sleeps(void)
{
    return atol(run_ok("awk '/^Name:/ { ours = $2 == \"prof-collector\" } "
                       "ours && /^voluntary_ctxt/ { print $2 }' /proc/%d/task/*/status",
                       getpid()));
}

/* A collector that is alert sleeps 22 times a second. */
static bool collector_is_calm(void)
{
    double start = now_seconds();
    long before = collector_sleeps();
    assert_true(before > 0);
    sleep(1);
    long sleeps = collector_sleeps() - before;
    return (double)sleeps < 14 * (now_seconds() - start);
}

TEST(a_calm_host_is_checked_less_often_and_its_next_thread_is_still_found)
{
    int fd = create_log("log");
    assert_int_equal(prof_enable(fd, NULL), 0);
    assert_int_equal(prof_flush(), 0);
    eventually(collector_is_calm());
    join(spawn(spin_briefly, "late"));
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    measure_only("log", PROF_FILTER_THREAD, "late");
    assert_has_stack("*work_b*");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_cycles_on_one_descriptor_are_in_the_profile),
        cmocka_unit_test(threads_from_before_and_after_are_sampled_by_name),
        cmocka_unit_test(nothing_is_written_after_a_disable),
        cmocka_unit_test(a_bad_descriptor_is_refused_by_name),
        cmocka_unit_test(a_bad_option_is_refused_and_changes_nothing),
        cmocka_unit_test(a_handle_is_good_once),
        cmocka_unit_test(a_reused_number_begins_a_new_recording),
        cmocka_unit_test(each_recording_keeps_its_own_depth),
        cmocka_unit_test(a_flush_and_the_stats_agree_with_the_log),
        cmocka_unit_test(a_stack_goes_through_a_signal_frame),
        cmocka_unit_test(nothing_is_left_running_after_the_last_recording),
        cmocka_unit_test(a_calm_host_is_checked_less_often_and_its_next_thread_is_still_found),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
