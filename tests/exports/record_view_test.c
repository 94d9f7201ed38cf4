/* prof record --view: the page comes at the end, and the command notices nothing. */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#define SETTINGS "env -u DISPLAY -u WAYLAND_DISPLAY -u BROWSER TMPDIR=\"$PWD\" "
#define RECORD " " PROF_PROGRAM " record "

/* The watcher holds standard error until it is done, so the end of a pipe waits for it. */
#define WITH_WATCHER(command) "{ { " command "; echo $? >&3; } 2>&1 >&3 | cat >&2; } 3>&1"

static const char *self;

TEST(streams_and_status_are_the_commands_own)
{
    const struct command_result *result = run(
        WITH_WATCHER("echo in | " SETTINGS RECORD "--view -- sh -c 'cat; echo err >&2; exit 7'"));
    assert_string_equal(result->out, "in\n7\n");
    assert_memory_equal(result->err, "err\nfile://", strlen("err\nfile://"));
    run_ok("grep -q 'echo err' prof-*.html && rm prof-*.html");
}

TEST(the_page_comes_after_a_signal_to_the_whole_group)
{
    const struct command_result *result =
        run(WITH_WATCHER(SETTINGS "setsid" RECORD "--view -- sh -c "
                                  "'until test -s prof.log; do :; done; kill -TERM 0'"));
    assert_string_equal(result->out, "143\n");
    assert_contains(result->err, "file://");
}

TEST(standard_output_ends_when_the_command_closes_it)
{
    run_ok("mkfifo go");
    run_ok(WITH_WATCHER(SETTINGS RECORD "--view -- sh -c 'exec >&-; read x <go' | "
                                        "{ cat; echo >go; }"));
}

/* What a command could notice of a watcher. */
static int print_surroundings(void)
{
    sigset_t pending;
    sigpending(&pending);
    bool has_child = waitpid(-1, NULL, WNOHANG | __WALL) >= 0 || errno != ECHILD;
    printf("child %d, pending %d\n", has_child, sigismember(&pending, SIGCHLD));
    return 0;
}

TEST(the_command_has_no_child_signal_or_descriptor_more)
{
    assert_string_equal(
        run_ok(WITH_WATCHER(SETTINGS "env --block-signal=CHLD" RECORD "--view -- %s look"), self),
        "child 0, pending 0\n0\n");
    run_ok(WITH_WATCHER(SETTINGS RECORD "--view -- ls /proc/self/fd >with"));
    run_ok(WITH_WATCHER(SETTINGS RECORD "-- ls /proc/self/fd >without"));
    run_ok("cmp with without");
}

TEST(the_browser_is_not_recorded)
{
    run_ok("mkfifo opened");
    const char *environment = run_ok(SETTINGS "BROWSER='env >opened #'" RECORD
                                              "--view -- true 2>&1 | cat & cat opened; wait");
    assert_contains(environment, "BROWSER=");
    assert_lacks(environment, "libprof-preload");
    assert_lacks(environment, "PROF_OUTPUT");
}

TEST(there_is_no_page_if_the_command_does_not_start)
{
    const struct command_result *result = run(WITH_WATCHER(SETTINGS RECORD "--view -- ./missing"));
    assert_contains(result->err, "missing");
    assert_lacks(result->err, "file://");
    assert_int_equal(run(RECORD "--view -o - -- true")->status, 2);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        return print_surroundings();
    }
    self = realpath(argv[0], NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_and_status_are_the_commands_own),
        cmocka_unit_test(the_page_comes_after_a_signal_to_the_whole_group),
        cmocka_unit_test(standard_output_ends_when_the_command_closes_it),
        cmocka_unit_test(the_command_has_no_child_signal_or_descriptor_more),
        cmocka_unit_test(the_browser_is_not_recorded),
        cmocka_unit_test(there_is_no_page_if_the_command_does_not_start),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
