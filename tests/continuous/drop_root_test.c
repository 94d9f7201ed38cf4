/* Servers that start as root, and go on as another user. */
#include "segments.h"
#include "support/child.h"
#include "support/command.h"
#include "support/privilege.h"
#include "support/scratch.h"

#include <errno.h>
#include <stdio.h>

#define PROF "bin/prof "
#define SERVER " -- ./dropping_server "
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

/* Shell code that starts a server, waits until it holds as $pid, and has `$release` end it. */
#define HELD(command)                                                                              \
    "rm -f ready input; mkfifo input; " command " <input & server=$!; exec 3>input; "              \
    "until [ -s ready ]; do sleep 0.01; done; pid=$(cat ready); "
#define RELEASE "; status=$?; exec 3>&-; wait $server && exit $status"

enum { NOBODY = 65534 };

static int set_up(void **state)
{
    int result = scratch_enter(state);
    copy_programs_here();
    run_ok("cp " TEST_BINARY_DIR "/dropping_server . && mkdir -m 700 closed");
    return result;
}

static void assert_keeps_everything(const char *directory, const char *command)
{
    const struct command_result *result =
        run("umask 0; " PROF "record --dir %s --rotate 30ms %s", directory, command);
    assert_string_equal(result->err, "");
    assert_int_equal(result->status, 0);
    double truth = 0;
    for (const char *line = result->out; (line = strstr(line, "work ")); line++) {
        truth += strtod(line + strlen("work "), NULL);
    }
    assert_string_equal(run_ok("find %s -perm /022 -o -name '*.open'", directory), "");
    const struct measured *log = measure(directory);
    assert_int_equal(log->summary.warnings, 0);
    assert_int_equal(log->summary.unfinished_recordings, 0);
    assert_lacks(log->notes, "segment");
    assert_int_equal(log->totals.lost_ns, 0);
    assert_true(truth > 0 && log->seconds >= 0.97 * truth);
    assert_has_stack("_start;*;main;*work*");
}

TEST(a_worker_keeps_everything)
{
    assert_keeps_everything("worker", SERVER "work fork drop work fork work");
    assert_string_equal(run_ok("stat -c '%%u %%a' worker worker/user-*"), "0 755\n65534 755\n");
}

TEST(so_does_one_that_cannot_reach_the_directory)
{
    assert_keeps_everything("closed/worker", SERVER "drop work fork work");
    assert_keeps_everything("jailed", SERVER "jail drop work");
}

TEST(so_does_a_server_that_is_started_as_its_user)
{
    assert_keeps_everything("started", "-- " AS_NOBODY "./dropping_server work fork work");
    assert_keeps_everything("closed/started", "-- " AS_NOBODY "./dropping_server work fork work");
}

TEST(a_directory_of_the_users_own_needs_no_subdirectory)
{
    run_ok("install -d -o 65534 own");
    assert_keeps_everything("own", SERVER "work drop work");
    assert_int_equal(access("own/user-65534", F_OK), -1);
}

TEST(changing_back_and_forth_makes_one_switch)
{
    assert_keeps_everything("toggled", SERVER "toggle work borrow work");
    run_ok(PROF "record --dir once" SERVER "toggle");
    assert_string_equal(run_ok("find once -type f | wc -l"), "2\n");
    assert_int_equal(measure("once")->summary.recordings, 1);
}

TEST(the_bounds_cover_the_subdirectories)
{
    static const char *const directories[] = {"bounded", "closed/bounded"};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        static const char *const lives[] = {"work work", "drop work work", "work work"};
        for (size_t life = 0; life < COUNT_OF(lives); life++) {
            run_ok(PROF "record --dir %s --rotate 1ms --max-files 6" SERVER "%s", directories[i],
                   lives[life]);
            assert_between(atoi(run_ok("find %s -type f | wc -l", directories[i])), 3, 6);
            assert_lacks(measure(directories[i])->notes, "room");
        }
    }
}

TEST(root_trusts_nothing_in_a_users_directory)
{
    static const char old[] = "prof-20200101T000000.000Z-1-00000";
    run_ok(PROF "record -o precious" SERVER "&& head -c 30 precious >>precious && "
                "cp precious original && mkdir -p planted elsewhere && "
                "install -d -o 65534 planted/user-65534 && ln -s ../elsewhere planted/user-7 && "
                "cp precious elsewhere/%s1.open && cd planted/user-65534 && "
                "ln ../../precious %s2.open && ln -s ../../precious %s3.open && "
                "ln ../../precious .rotate && touch -d 2020-01-01 ../../precious",
           old, old, old);
    run_ok(HELD(PROF "record --dir planted" SERVER
                     "drop hold") "until " PROF "rotate planted; do :; done" RELEASE);
    run_ok("cmp precious original && cmp elsewhere/*.open original");
    assert_string_equal(run_ok("date -r precious +%%Y"), "2020\n");
    assert_lacks(run(PROF "info planted")->err, "user-7");
    assert_lacks(run(PROF "info planted")->err, "000003.open");
}

TEST(rotate_reaches_every_user)
{
    static const char *const directories[] = {"rotated", "closed/rotated"};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        const char *printed =
            run_ok("d=%s; " HELD(PROF "record --dir $d" SERVER
                                      "fork drop hold") "until [ -s $d/user-*/*.open -a -s "
                                                        "$d/*.open ]; do sleep 0.01; done; " PROF
                                                        "rotate --timeout 1m $d" RELEASE,
                   directories[i]);
        assert_contains(printed, "rotated/prof-");
        assert_contains(printed, "rotated/user-65534/prof-");
    }
}

TEST(the_worker_keeps_no_right_of_roots)
{
    skip_unless("grep -q 'Seccomp:.0' /proc/self/status && unshare --mount true");
    const char *found = run_ok(HELD(
        PROF "record --dir closed/a/b/rights --wall" SERVER
             "drop hold") "until [ -s closed/a/b/rights/user-*/*.open ]; do sleep 0.01; done; "
                          "sleep 0.3; "
                          "cat /proc/$pid/task/*/status | grep -E '^(Uid|CapPrm)' | sort -u; "
                          "for fd in /proc/$pid/task/*/fd/*; do [ -d $fd ] && " AS_NOBODY
                          "sh -c 'ls /dev/fd/0/../../../b/.' <$fd; done 2>/dev/null; :" RELEASE);
    assert_string_equal(found, "CapPrm:\t0000000000000000\nUid:\t65534\t65534\t65534\t65534\n");

    found = run_ok(HELD(PROF
                        "record" SERVER
                        "capset hold") "grep -h CapPrm /proc/$pid/task/*/status | uniq -d" RELEASE);
    assert_string_equal(found, "CapPrm:\t0000000000000000\n");
}

TEST(waits_keep_their_stacks)
{
    run_ok(HELD(
        PROF "record --wall -o waits" SERVER
             "fork drop hold") "until " PROF
                               "report --wall waits | grep -q hold; do sleep 0.05; done" RELEASE);
    assert_contains(run_ok(PROF "export --format folded --wall waits"), "main;hold;");
    assert_string_equal(measure("waits")->notes, "");
}

TEST(waits_that_can_have_no_stacks_are_noted)
{
    run_ok(HELD(PROF "record --wall -o blind" SERVER
                     "drop fork hold") "until " PROF "info blind | grep -q 'waits have no stacks'; "
                                       "do sleep 0.05; done" RELEASE);
}

TEST(a_worker_is_found_by_its_pid_and_removes_its_socket)
{
    static const char *const lives[] = {"fork drop", "borrow"};
    for (size_t i = 0; i < COUNT_OF(lives); i++) {
        run_ok(HELD(PROF "record --listen auto --no-log" SERVER "%s hold") PROF
               "stream --seconds 1 -o streamed $pid" RELEASE,
               lives[i]);
        assert_int_equal(measure("streamed")->summary.recordings, 1);
        assert_int_equal(run("ls /tmp/libprof-*/$(cat ready).sock")->status == 0, i == 1);
        run_ok("rm -f /tmp/libprof-0/$(cat ready).sock");
    }
    run_ok("mkdir -m 1777 sticky && " PROF "record --listen sticky/s" SERVER "drop");
    assert_int_equal(access("sticky/s", F_OK), -1);
}

static void drop_root_while_linked(void)
{
    prof_recording *recording = start_in("linked", (struct prof_directory_options){0});
    child_requires(prof_flush() == 0 && setuid(NOBODY) == 0);
    bulky_work(20);
    child_requires(prof_rotate(recording) == -EACCES);
    child_requires(strstr(prof_last_error(), "user 65534 may not write to the directory"));
    bulky_work(50);
    struct prof_recording_stats stats = PROF_STATS_INIT;
    prof_pause();
    child_requires(prof_stats(recording, &stats) == 0 && prof_stop(recording) == -EACCES);
    write_file("samples", &stats.samples, sizeof stats.samples);
}

TEST(a_linked_host_is_told_and_goes_on_in_its_open_segment)
{
    in_child(drop_root_while_linked);
    uint64_t *taken = (uint64_t *)read_file("samples", NULL);
    assert_int_equal(measure("linked")->totals.samples, *taken);
    assert_int_equal(end_reason("linked"), PROF_END_STOPPED);
    free(taken);
}

int main(void)
{
    if (geteuid() != 0) {
        exit_skipped("only root can give up root");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_keeps_everything),
        cmocka_unit_test(so_does_one_that_cannot_reach_the_directory),
        cmocka_unit_test(so_does_a_server_that_is_started_as_its_user),
        cmocka_unit_test(a_directory_of_the_users_own_needs_no_subdirectory),
        cmocka_unit_test(changing_back_and_forth_makes_one_switch),
        cmocka_unit_test(the_bounds_cover_the_subdirectories),
        cmocka_unit_test(root_trusts_nothing_in_a_users_directory),
        cmocka_unit_test(rotate_reaches_every_user),
        cmocka_unit_test(the_worker_keeps_no_right_of_roots),
        cmocka_unit_test(waits_keep_their_stacks),
        cmocka_unit_test(waits_that_can_have_no_stacks_are_noted),
        cmocka_unit_test(a_worker_is_found_by_its_pid_and_removes_its_socket),
        cmocka_unit_test(a_linked_host_is_told_and_goes_on_in_its_open_segment),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
