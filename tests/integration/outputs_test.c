/* Outputs that fail, stall or change. A recording beside each must not notice. */
#include "base/recent_calls.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <prof/prof.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

DEFINE_WORK(early_work)
DEFINE_WORK(late_work)

static const struct prof_options impatient = {sizeof impatient, .hz = 5000, .stop_timeout_ms = 100};
static int bystander;

static int start_bystander(__attribute__((unused)) void **state)
{
    bystander = create_log("bystander");
    return prof_enable(bystander, NULL);
}

static void check_bystander(void)
{
    late_work(50);
    assert_int_equal(prof_disable(bystander), 0);
    close(bystander);
    const struct measured *log = measure("bystander");
    assert_int_equal(log->summary.warnings, 0);
    assert_int_equal(log->totals.loss_ns[PROF_LOSS_OUTPUT_FULL], 0);
    assert_has_stack("*late_work*");
}

static void *copy_to_log(void *argument)
{
    int from = *(int *)argument;
    int to = create_log("log");
    char buffer[65536];
    for (ssize_t size; (size = read(from, buffer, sizeof buffer)) > 0;) {
        require(write(to, buffer, (size_t)size) == size);
    }
    close(to);
    close(from);
    return NULL;
}

static void open_channel(int kind, int ends[2])
{
    if (kind == 0) {
        require(pipe(ends) == 0);
    } else if (kind == 1) {
        require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    } else {
        unlink("fifo");
        require(mkfifo("fifo", 0600) == 0);
        ends[0] = open("fifo", O_RDONLY | O_NONBLOCK);
        ends[1] = open("fifo", O_WRONLY);
        require(fcntl(ends[0], F_SETFL, 0) == 0);
    }
}

TEST(pipes_and_sockets_carry_a_log_and_keep_their_flags)
{
    for (int kind = 0; kind < 3; kind++) {
        int ends[2];
        open_channel(kind, ends);
        int flags = fcntl(ends[1], F_GETFL);
        pthread_t reader = spawn(copy_to_log, &ends[0]);
        assert_int_equal(prof_enable(ends[1], NULL), 0);
        early_work(50);
        assert_int_equal(prof_disable(ends[1]), 0);
        assert_int_equal(fcntl(ends[1], F_GETFL), flags);
        close(ends[1]);
        join(reader); /* so the library has kept no copy of the writing end */
        assert_int_equal(measure("log")->summary.warnings, 0);
        assert_has_stack("*early_work*");
    }
}

TEST(a_closed_reader_gives_an_error_and_no_signal)
{
    for (int kind = 0; kind < 3; kind++) {
        int ends[2];
        open_channel(kind, ends);
        assert_int_equal(prof_enable(ends[1], NULL), 0);
        close(ends[0]);
        early_work(20);
        int result = prof_disable(ends[1]);
        assert_true(result == -EPIPE || result == -ECONNRESET);
        assert_contains(prof_last_error(), "reader has closed");
        close(ends[1]);
    }
    check_bystander();
}

static void fill(int fd)
{
    static const char junk[4096];
    require(fcntl(fd, F_SETFL, O_NONBLOCK) == 0);
    while (write(fd, junk, sizeof junk) > 0) {
    }
    require(fcntl(fd, F_SETFL, 0) == 0);
}

TEST(a_reader_that_never_reads_gives_a_timeout)
{
    for (int kind = 0; kind < 3; kind++) {
        int ends[2];
        open_channel(kind, ends);
        fill(ends[1]);
        assert_int_equal(prof_enable(ends[1], &impatient), 0);
        early_work(20);
        assert_int_equal(prof_flush(), -ETIMEDOUT);
        assert_int_equal(prof_disable(ends[1]), -ETIMEDOUT);
        close(ends[0]);
        close(ends[1]);
    }
    check_bystander();
}

/* Ever-new labels make the samples large. */
static void work_until_lost(int fd)
{
    struct prof_recording_stats stats = PROF_STATS_INIT;
    for (int round = 0; stats.lost_ns == 0; round++) {
        require(round < 100000);
        for (int i = 0; i < PROF_MAX_LABELS; i++) {
            char text[PROF_MAX_NAME];
            snprintf(text, sizeof text, "%0120d", round * PROF_MAX_LABELS + i);
            prof_label_set((char[]){(char)('a' + i), 0}, text);
        }
        early_work(0.3);
        assert_int_equal(round % 100 ? 0 : prof_fd_stats(fd, &stats), 0);
    }
}

TEST(a_stalled_output_recovers_with_its_loss_counted)
{
    int ends[2];
    open_channel(0, ends);
    assert_int_equal(prof_enable(ends[1], &(struct prof_options){sizeof impatient, .hz = 5000}), 0);
    double start = thread_seconds();
    work_until_lost(ends[1]);
    early_work(100);
    pthread_t reader = spawn(copy_to_log, &ends[0]);
    assert_int_equal(prof_flush(), 0);
    assert_int_equal(prof_flush(), 0);
    late_work(50);
    double spent = thread_seconds() - start;
    assert_int_equal(prof_disable(ends[1]), 0);
    close(ends[1]);
    join(reader);

    const struct measured *log = measure("log");
    assert_int_equal(log->summary.warnings, 0);
    assert_true(log->totals.loss_ns[PROF_LOSS_OUTPUT_FULL] > 0);
    assert_between(log->seconds, spent - 0.03, spent + 0.1);
    assert_has_stack("*late_work*");
    check_bystander();
}

TEST(a_full_disk_gives_an_error)
{
    int fd = open("/dev/full", O_WRONLY);
    assert_int_equal(prof_enable(fd, NULL), 0);
    assert_int_equal(prof_disable(fd), -ENOSPC);
    assert_int_equal(prof_enable(fd, NULL), 0);
    assert_int_equal(prof_flush(), -ENOSPC);
    assert_int_equal(prof_disable(fd), -ENOSPC);
    assert_contains(prof_last_error(), "No space left");
    close(fd);
    check_bystander();
}

TEST(a_size_limit_gives_an_error_and_no_signal)
{
    struct rlimit before;
    struct stat status;
    getrlimit(RLIMIT_FSIZE, &before);
    int fd = create_log("log");
    assert_int_equal(prof_enable(fd, &impatient), 0);
    early_work(50);
    assert_int_equal(prof_flush(), 0);
    require(fstat(fd, &status) == 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)status.st_size + 10, before.rlim_max});
    late_work(20);
    int long_result = prof_disable(fd);
    int short_result = prof_enable(fd, &impatient) == 0 ? prof_disable(fd) : 0;
    setrlimit(RLIMIT_FSIZE, &before);
    close(fd);
    assert_int_equal(long_result, -EFBIG);
    assert_int_equal(short_result, -EFBIG);
    assert_true(measure("log")->summary.warnings > 0);
    assert_has_stack("*early_work*");
}

TEST(a_number_that_is_reused_is_never_written_to)
{
    for (int is_flushed = 0; is_flushed < 2; is_flushed++) {
        int fd = create_log("log");
        assert_int_equal(prof_enable(fd, NULL), 0);
        assert_int_equal(is_flushed ? prof_flush() : 0, 0);
        int other = create_log("other");
        require(dup2(other, fd) == fd);
        early_work(120);
        assert_int_equal(prof_disable(fd), -EBADF);
        assert_contains(prof_last_error(), "closed or reused");
        assert_int_equal(lseek(other, 0, SEEK_END), 0);
        close(fd);
        close(other);
    }
    assert_int_equal(measure("log")->summary.warnings, 0);
    assert_has_stack("*early_work*");
    check_bystander();
}

enum { MANY = 60, CROWD = 12 };

static int count_threads(void)
{
    glob_t tasks;
    require(glob("/proc/self/task/*", 0, NULL, &tasks) == 0);
    int count = (int)tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

static bool can_share_writers(void)
{
    struct statfs system;
    require(statfs(".", &system) == 0);
    int process = prctl(PR_GET_SECCOMP) == 0 ? (int)syscall(SYS_pidfd_open, getpid(), 0) : -1;
    int copy = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, process, 0);
    close(process);
    return close(copy) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC ||
            system.f_type == XFS_SUPER_MAGIC || system.f_type == TMPFS_MAGIC);
}

/* With so many open, later recordings share their writers. */
static prof_recording *crowd[CROWD];
static int crowds_fd;

static int start_crowd(void **state)
{
    crowds_fd = create_log("crowd");
    for (int i = 0; i < CROWD; i++) {
        assert_int_equal(prof_start(crowds_fd, NULL, &crowd[i]), 0);
    }
    return start_bystander(state);
}

static int stop_crowd(__attribute__((unused)) void **state)
{
    for (int i = 0; i < CROWD; i++) {
        assert_int_equal(prof_stop(crowd[i]), 0);
    }
    prof_disable(bystander); /* not every test has */
    return close(crowds_fd);
}

/* Of each four, one goes to a file and one to each kind of channel. Every other channel is full. */
TEST(many_recordings_are_each_whole_beside_stalled_ones)
{
    int ends[MANY][2];
    char names[MANY][16];
    for (int i = 0; i < MANY; i++) {
        snprintf(names[i], sizeof names[i], "log%d", i);
        if (i % 4 == 3) {
            ends[i][1] = create_log(names[i]);
        } else {
            open_channel(i % 4, ends[i]);
        }
        if (i % 8 < 3) {
            fill(ends[i][1]);
        }
        struct prof_options options = {sizeof options, .stop_timeout_ms = i % 8 < 3 ? 1 : 60000};
        assert_int_equal(prof_enable(ends[i][1], &options), 0);
    }
    early_work(100);
    for (int i = 0; i < MANY; i++) {
        bool is_stalled = i % 8 < 3;
        bool has_reader = !is_stalled && i % 4 != 3;
        pthread_t reader = has_reader ? spawn(copy_to_log, &ends[i][0]) : pthread_self();
        assert_int_equal(prof_disable(ends[i][1]), is_stalled ? -ETIMEDOUT : 0);
        close(ends[i][1]);
        if (is_stalled) {
            close(ends[i][0]);
            continue;
        }
        if (has_reader) {
            join(reader);
        }
        assert_int_equal(measure(has_reader ? "log" : names[i])->summary.warnings, 0);
        assert_has_stack("*early_work*");
    }
    check_bystander();
}

TEST(further_recordings_take_no_thread_each)
{
    if (!can_share_writers()) {
        skip_because("writers are not shared under a seccomp filter, or on this file system");
    }
    prof_recording *recordings[MANY];
    int ends[2];
    open_channel(0, ends);
    pthread_t reader = spawn(copy_to_log, &ends[0]);
    int threads_before = count_threads();
    for (int i = 0; i < MANY; i++) {
        assert_int_equal(prof_start(i % 2 ? crowds_fd : ends[1], NULL, &recordings[i]), 0);
    }
    /* On a busy machine, a writer can be too late for an offer. */
    assert_in_range(count_threads(), 0, threads_before + MANY / 3);
    for (int i = 0; i < MANY; i++) {
        assert_int_equal(prof_stop(recordings[i]), 0);
    }
    close(ends[1]);
    join(reader);
    assert_int_equal(measure("log")->summary.recordings, MANY / 2);
}

TEST(recordings_to_one_socket_take_turns)
{
    enum { COUNT = 4 };
    int ends[2];
    prof_recording *recordings[COUNT];
    open_channel(1, ends);
    pthread_t reader = spawn(copy_to_log, &ends[0]);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(prof_start(ends[1], NULL, &recordings[i]), 0);
    }
    early_work(50);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(prof_stop(recordings[i]), 0);
    }
    close(ends[1]);
    join(reader);
    const struct measured *log = measure("log");
    assert_int_equal(log->summary.recordings, COUNT);
    assert_int_equal(log->summary.warnings, 0);
}

#define AMID_CROWD(test)                                                                           \
    {                                                                                              \
#test "_amid_a_crowd", test, start_crowd, stop_crowd, NULL                                 \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pipes_and_sockets_carry_a_log_and_keep_their_flags),
        cmocka_unit_test_setup(a_closed_reader_gives_an_error_and_no_signal, start_bystander),
        cmocka_unit_test_setup(a_reader_that_never_reads_gives_a_timeout, start_bystander),
        cmocka_unit_test_setup(a_stalled_output_recovers_with_its_loss_counted, start_bystander),
        cmocka_unit_test_setup(a_full_disk_gives_an_error, start_bystander),
        cmocka_unit_test(a_size_limit_gives_an_error_and_no_signal),
        cmocka_unit_test_setup(a_number_that_is_reused_is_never_written_to, start_bystander),
        AMID_CROWD(pipes_and_sockets_carry_a_log_and_keep_their_flags),
        AMID_CROWD(a_closed_reader_gives_an_error_and_no_signal),
        AMID_CROWD(a_stalled_output_recovers_with_its_loss_counted),
        AMID_CROWD(a_number_that_is_reused_is_never_written_to),
        AMID_CROWD(many_recordings_are_each_whole_beside_stalled_ones),
        AMID_CROWD(further_recordings_take_no_thread_each),
        AMID_CROWD(recordings_to_one_socket_take_turns),
    };
    signal(SIGPIPE, SIG_DFL); /* whatever was inherited, either signal would end this program */
    signal(SIGXFSZ, SIG_DFL);
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
