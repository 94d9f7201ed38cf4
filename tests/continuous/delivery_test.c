/* Data arrives whole, or somebody says that it has not. */
#include "segments.h"
#include "support/child.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/work.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/xattr.h>

#define RECORD PROF_PROGRAM " record "
#define INCOMPLETE "is not recorded to its end: "

/* The ends of a TCP connection with buffers that are smaller than a chunk. */
static int reading;
static int writing;

static void connect_to_self(void)
{
    static const int buffer = 2048;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listening = socket(AF_INET, SOCK_STREAM, 0);
    require(setsockopt(listening, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer) == 0);
    require(bind(listening, (void *)&address, size) == 0 && listen(listening, 1) == 0);
    require(getsockname(listening, (void *)&address, &size) == 0);
    writing = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(writing, (void *)&address, size) == 0);
    require(setsockopt(writing, SOL_SOCKET, SO_SNDBUF, &buffer, sizeof buffer) == 0);
    reading = accept(listening, NULL, NULL);
    close(listening);
}

static void save_slowly(void)
{
    close(writing);
    int log = create_log("shared.log");
    char bytes[8192];
    for (ssize_t count; (count = read(reading, bytes, sizeof bytes)) > 0; usleep(2000)) {
        child_requires(write(log, bytes, (size_t)count) == count);
    }
}

static const struct prof_options patient = {sizeof patient, .hz = 2000, .stop_timeout_ms = 120000};

static void record_twice(void)
{
    prof_recording *first;
    prof_recording *second;
    child_requires(prof_start(writing, &patient, &first) == 0);
    child_requires(prof_start(writing, &patient, &second) == 0);
    bulky_work(200);
    child_requires(prof_stop(first) == 0 && prof_stop(second) == 0);
}

TEST(recordings_and_processes_share_a_slow_socket)
{
    connect_to_self();
    pid_t children[] = {start_child(record_twice), start_child(record_twice),
                        start_child(save_slowly)};
    close(writing);
    close(reading);
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        await_child(children[i]);
    }
    const struct measured *log = measure("shared.log");
    assert_int_equal(log->summary.warnings, 0);
    assert_int_equal(log->summary.recordings, 4);
}

static void give_up(void)
{
    struct prof_options options = {sizeof options, .hz = 2000, .stop_timeout_ms = 1};
    prof_recording *recording;
    child_requires(prof_start(writing, &options, &recording) == 0);
    struct prof_recording_stats stats = PROF_STATS_INIT;
    while (stats.samples < 200) {
        bulky_work(20);
        child_requires(prof_stats(recording, &stats) == 0);
    }
    child_requires(prof_stop(recording) == -ETIMEDOUT);
}

TEST(a_stop_within_a_chunk_harms_no_other_recording)
{
    connect_to_self();
    in_child(give_up);
    pid_t saver = start_child(save_slowly);
    in_child(record_twice);
    close(writing);
    close(reading);
    await_child(saver);
    const struct measured *log = measure("shared.log");
    assert_int_equal(log->summary.recordings, 3);
    assert_int_equal(log->summary.unfinished_recordings, 1);
    assert_int_equal(log->summary.missing_chunks, 0);
    assert_between(log->summary.damaged_bytes, 0, 4095);
}

static void record_three_segments(void)
{
    prof_recording *recording = start_in("three", (struct prof_directory_options){0});
    for (int i = 0; i < 2; i++) {
        bulky_work(10);
        child_requires(prof_rotate(recording) == 0);
    }
    child_requires(prof_flush() == 0);
    child_requires(system(PROF_PROGRAM " info three >live 2>&1") == 0);
    child_requires(prof_stop(recording) == 0);
}

TEST(a_recording_that_stops_at_a_segments_end_is_not_called_whole)
{
    in_child(record_three_segments);
    run_ok("grep -q '^Lost  *nothing' live && ! grep warning live");

    const struct command_result *result = run(PROF_PROGRAM " info $(ls three/* | head -n 1)");
    assert_contains(result->out, "unknown: the rest of 1 recording is not in what was read");
    assert_string_equal(result->err, "");

    run_ok("rm $(ls three/* | head -n 1)");
    assert_contains(run_ok(PROF_PROGRAM " info three"), " nothing\n");

    result = run("rm $(ls three/* | tail -n 1); " PROF_PROGRAM " info three");
    assert_lacks(result->out, "nothing");
    assert_contains(result->err, "recording 1 stops at a segment's end");
    assert_int_equal(measure_only("three", PROF_FILTER_TO, "1us")->summary.unfinished_recordings,
                     0);
}

TEST(nor_is_one_that_was_killed)
{
    run_ok(RECORD "--dir killed -- sleep 600 & until [ -s killed/*.open ]; do sleep 0.01; done; "
                  "kill -KILL $!; wait");
    assert_int_equal(measure("killed")->summary.unfinished_recordings, 1);
}

TEST(the_last_line_says_what_the_log_cannot)
{
    /* cat closes its standard error in an exit handler, and sh leaves by _exit. */
    static const char *const commands[] = {"cat /dev/null", "sh -c :"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct command_result *result = run(RECORD "-o /dev/full -- %s", commands[i]);
        assert_int_equal(result->status, 0);
        assert_contains(result->err, INCOMPLETE "the log cannot be written (No space");
    }
}

TEST(but_never_in_a_file_of_the_programs)
{
    assert_string_equal(run_ok(RECORD "-o /dev/full -- sh -c 'cat /dev/null 2>&1; exec 2>own'"),
                        "");
    assert_int_equal(file_size("own"), 0);
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++) {
        count++;
    }
    return count;
}

static bool is_marked_stuck(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    require(fcntl(fd, F_GETLK, &lock) == 0);
    return lock.l_type != F_UNLCK;
}

/* With a wait of 2 s for each of its 160 processes, this would outlast the test's time limit. */
#define MANY_PROCESSES "sh -c 'i=0; while [ $i -lt 160 ]; do /bin/true; i=$((i+1)); done'"

TEST(only_one_process_waits_for_a_stuck_pipe)
{
    enum { LOG = 9 };
    int ends[2];
    require(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], LOG) == LOG);
    static char block[4096];
    while (write(LOG, block, sizeof block) > 0) {
    }
    const struct command_result *result = run(RECORD "-o - -- " MANY_PROCESSES " >&%d", LOG);
    assert_int_equal(result->status, 0);
    assert_true(count_of(result->err, INCOMPLETE "the log's reader did not take") > 160);
    assert_true(is_marked_stuck(LOG));

    while (read(ends[0], block, sizeof block) > 0) {
    }
    assert_string_equal(run(RECORD "-o - -- /bin/true >&%d", LOG)->err, "");
    assert_false(is_marked_stuck(LOG));
}

TEST(a_stuck_directory_is_named_as_the_cause_and_marked)
{
    run_ok("mkdir locked");
    int directory = open("locked", O_RDONLY | O_CLOEXEC);
    require(flock(directory, LOCK_EX) == 0);
    assert_contains(run(RECORD "--dir locked -- /bin/true")->err,
                    INCOMPLETE "the directory did not take the data in time");
    if (fgetxattr(directory, "user.prof.stuck", NULL, 0) != 0) {
        assert_int_equal(errno, ENOTSUP);
        skip_because("the file system has no extended attributes");
    }
    flock(directory, LOCK_UN);
    assert_string_equal(run(RECORD "--dir locked -- /bin/true")->err, "");
    assert_int_equal(fgetxattr(directory, "user.prof.stuck", NULL, 0), -1);
    close(directory);
}

TEST(no_umask_opens_a_log_or_directory_to_others)
{
    run_ok("umask 0; mkdir -m 755 made; " RECORD "-o made/log true; " RECORD "--dir made/a/b true");
    assert_string_equal(run_ok("find made -perm /022"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recordings_and_processes_share_a_slow_socket),
        cmocka_unit_test(a_stop_within_a_chunk_harms_no_other_recording),
        cmocka_unit_test(a_recording_that_stops_at_a_segments_end_is_not_called_whole),
        cmocka_unit_test(nor_is_one_that_was_killed),
        cmocka_unit_test(the_last_line_says_what_the_log_cannot),
        cmocka_unit_test(but_never_in_a_file_of_the_programs),
        cmocka_unit_test(only_one_process_waits_for_a_stuck_pipe),
        cmocka_unit_test(a_stuck_directory_is_named_as_the_cause_and_marked),
        cmocka_unit_test(no_umask_opens_a_log_or_directory_to_others),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
