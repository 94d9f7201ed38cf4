/* The socket: where it is, who may use it, and what becomes of it. */
#include "processes.h"
#include "waits.h"

#include "format/socket_place.h"
#include "support/child.h"
#include "support/command.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <limits.h>
#include <prof/prof.h>
#include <signal.h>
#include <sys/stat.h>

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static const char *default_place(pid_t pid)
{
    static char path[SOCKET_PATH_SIZE];
    snprintf(path, sizeof path, SOCKET_PATH_FORMAT, geteuid(), pid);
    return path;
}

static unsigned mode_of(const char *path)
{
    struct stat status;
    require(stat(path, &status) == 0);
    return status.st_mode & ALLPERMS;
}

static bool is_sampling(void)
{
    return run("grep -qx prof-collector /proc/%d/task/*/comm || grep -qs . /proc/%d/timers",
               getpid(), getpid())
               ->status == 0;
}

TEST(nothing_is_sampled_unless_somebody_watches)
{
    prof_recording *listening;
    int descriptors = count_entries("/proc/self/fd");
    assert_int_equal(prof_listen("a.sock", NULL, &listening), 0);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_false(is_sampling());
    int viewer = connect_to_socket("a.sock");
    assert_true(has_data(viewer));
    assert_true(is_sampling());
    close(viewer);
    eventually(!is_sampling());
    assert_int_equal(prof_stop(listening), 0);
    assert_false(exists("a.sock"));
    assert_int_equal(prof_stop(listening), -ENOENT);
    eventually(count_entries("/proc/self/task") == 1);
}

TEST(the_default_place_is_private_whatever_the_umask)
{
    prof_recording *listening;
    mode_t mask = umask(0);
    assert_int_equal(prof_listen(NULL, NULL, &listening), 0);
    umask(mask);
    char directory[SOCKET_PATH_SIZE];
    snprintf(directory, sizeof directory, SOCKET_DIRECTORY_FORMAT, geteuid());
    assert_int_equal(mode_of(directory), 0700);
    assert_int_equal(mode_of(default_place(getpid())), 0600);
    assert_int_equal(prof_stop(listening), 0);
}

TEST(a_stop_ends_the_viewers_logs_in_good_order)
{
    prof_recording *listening;
    struct prof_options options = PROF_OPTIONS_INIT;
    options.name = "watched";
    assert_int_equal(prof_listen("a.sock", &options, &listening), 0);
    int viewer = connect_to_socket("a.sock");
    assert_true(has_data(viewer));
    char here[PATH_MAX];
    require(getcwd(here, sizeof here));
    assert_int_equal(chdir("/"), 0);
    assert_int_equal(prof_stop(listening), 0);
    assert_int_equal(chdir(here), 0);
    assert_false(exists("a.sock"));
    save_connection(viewer, "stop.log");
    assert_int_equal(ASK("stop.log", .recording = "watched").end_reason, PROF_END_STOPPED);
}

static void assert_refused(const char *path, const struct prof_options *options, int error,
                           const char *cause)
{
    prof_recording *listening;
    assert_int_equal(prof_listen(path, options, &listening), -error);
    assert_contains(prof_last_error(), cause);
}

TEST(bad_requests_are_refused_with_their_cause)
{
    char long_path[200] = {0};
    memset(long_path, 'x', sizeof long_path - 1);
    write_file("precious", "data", 4);
    struct prof_options chosen = PROF_OPTIONS_INIT;
    chosen.flags = PROF_THIS_THREAD;
    assert_refused("precious", NULL, EEXIST, "is no socket");
    assert_string_equal(run_ok("cat precious"), "data");
    assert_refused("missing/a.sock", NULL, ENOENT, "missing/a.sock");
    assert_refused(long_path, NULL, ENAMETOOLONG, "107 bytes");
    assert_refused("", NULL, EINVAL, "empty");
    assert_refused("a.sock", &chosen, EINVAL, "PROF_THIS_THREAD");
    assert_int_equal(prof_listen("a.sock", NULL, NULL), -EINVAL);
}

TEST(a_stale_socket_is_replaced_and_a_live_one_never)
{
    pid_t host = start_host(PATIENT " healthy a.sock");
    assert_refused("a.sock", NULL, EADDRINUSE, "in use");
    kill(host, SIGSTOP);
    assert_refused("a.sock", NULL, EADDRINUSE, "in use");
    finish_process(host, SIGKILL);
    assert_true(exists("a.sock"));
    prof_recording *listening;
    assert_int_equal(prof_listen("a.sock", NULL, &listening), 0);

    /* Nor does a stop remove a socket that has taken the name since. */
    unlink("a.sock");
    host = start_host(PATIENT " healthy a.sock");
    assert_int_equal(prof_stop(listening), 0);
    assert_true(exists("a.sock"));
    assert_int_equal(finish_process(host, SIGTERM), 0);
    assert_false(exists("a.sock"));
}

TEST(the_next_listener_clears_the_default_place_of_the_dead)
{
    pid_t dead = start_host(PATIENT " healthy auto");
    assert_true(exists(default_place(dead)));
    finish_process(dead, SIGKILL);
    pid_t next = start_host(PATIENT " healthy auto");
    finish_process(next, SIGTERM);
    eventually(!exists(default_place(dead)));
}

TEST(another_user_is_turned_away_even_from_an_open_file)
{
    if (!without_privilege()[0]) {
        skip_because("this needs root");
    }
    copy_programs_here();
    prof_recording *listening;
    assert_int_equal(prof_listen("a.sock", NULL, &listening), 0);
    assert_contains(run("%s bin/prof stream a.sock", without_privilege())->err,
                    "private to its owner");
    assert_int_equal(chmod("a.sock", 0666), 0);
    const struct command_result *result =
        run("%s bin/prof stream --seconds 5 a.sock", without_privilege());
    assert_contains(result->err, "another user");
    assert_string_equal(result->out, "");
    assert_int_equal(prof_stop(listening), 0);
}

static prof_recording *parents;

static void listen_as_child(void)
{
    prof_recording *own;
    child_requires(prof_stop(parents) == -ENOENT);
    child_requires(prof_listen("child.sock", NULL, &own) == 0);
    closefrom(3);
    child_requires(has_data(connect_to_socket("child.sock")));
    exit(0);
}

static void outlive_main_thread(void)
{
    prof_recording *own;
    child_requires(prof_listen("child.sock", NULL, &own) == 0);
    pthread_exit(NULL);
}

TEST(a_forked_child_has_no_part_in_it)
{
    if (IS_SANITIZED) {
        skip_because("a fork beside threads can hang the sanitizer's allocator");
    }
    assert_int_equal(prof_listen("a.sock", NULL, &parents), 0);
    int viewer = connect_to_socket("a.sock");
    assert_true(has_data(viewer));
    in_child(listen_as_child);
    assert_false(exists("child.sock"));
    in_child(outlive_main_thread);
    assert_false(exists("child.sock"));
    assert_true(exists("a.sock"));
    save_connection(viewer, "parent.log");
    assert_int_equal(ASK("parent.log").summary.recordings, 1);
    assert_int_equal(prof_stop(parents), 0);
}

static void *stop_listening(void *listening)
{
    prof_stop(listening);
    return NULL;
}

static ssize_t write_slowly(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    (void)bytes;
    usleep(100000);
    return (ssize_t)size;
}

static void exit_while_stopping(void)
{
    /* Streams are flushed after the library's end, so its threads get time to trip. */
    fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly}));
    prof_recording *own;
    child_requires(prof_listen("child.sock", NULL, &own) == 0);
    child_requires(has_data(connect_to_socket("child.sock")));
    spawn(stop_listening, own);
    while (exists("child.sock")) {
        usleep(100);
    }
    exit(0);
}

TEST(an_exit_during_a_stop_is_harmless)
{
    if (IS_SANITIZED) {
        skip_because("a fork beside threads can hang the sanitizer's allocator");
    }
    in_child(exit_while_stopping);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_sampled_unless_somebody_watches),
        cmocka_unit_test(the_default_place_is_private_whatever_the_umask),
        cmocka_unit_test(a_stop_ends_the_viewers_logs_in_good_order),
        cmocka_unit_test(bad_requests_are_refused_with_their_cause),
        cmocka_unit_test_teardown(a_stale_socket_is_replaced_and_a_live_one_never, kill_processes),
        cmocka_unit_test_teardown(the_next_listener_clears_the_default_place_of_the_dead,
                                  kill_processes),
        cmocka_unit_test(another_user_is_turned_away_even_from_an_open_file),
        cmocka_unit_test(a_forked_child_has_no_part_in_it),
        cmocka_unit_test(an_exit_during_a_stop_is_harmless),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
