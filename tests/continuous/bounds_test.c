/* The bounds on a directory, and what may be deleted to keep them. */
#include "segments.h"
#include "support/child.h"
#include "support/command.h"
#include "support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { BOUND = 48 * 1024 };

#define OLD_NAME(number) "prof-20200101T000000.000Z-20200101T000001.000Z-1-00000" #number ".log"

static void record_in_shared(void)
{
    prof_recording *recording = start_in(
        "shared", (struct prof_directory_options){.max_bytes = BOUND, .rotate_bytes = 4096});
    struct prof_recording_stats stats = PROF_STATS_INIT;
    while (stats.bytes < BOUND / 2) {
        bulky_work(10);
        child_requires(prof_stats(recording, &stats) == 0);
    }
    child_requires(prof_stop(recording) == 0);
}

static bool is_running(pid_t child)
{
    siginfo_t info = {0};
    waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid == 0;
}

/* It comes first, since it forks. */
TEST(the_bound_holds_across_processes_and_restarts)
{
    uint64_t most = 0;
    for (int restart = 0; restart < 2; restart++) {
        pid_t children[3];
        for (size_t i = 0; i < COUNT_OF(children); i++) {
            children[i] = start_child(record_in_shared);
        }
        for (size_t i = 0; i < COUNT_OF(children); i++) {
            while (is_running(children[i])) {
                uint64_t bytes = disk_use("shared").bytes;
                most = bytes > most ? bytes : most;
                usleep(1000);
            }
            await_child(children[i]);
        }
    }
    assert_between(most, BOUND / 2.0, BOUND);
    assert_true(read_each_segment("shared").samples > 0);
}

TEST(the_oldest_go_first_and_the_open_one_counts)
{
    prof_recording *recording = start_in("few", (struct prof_directory_options){.max_files = 3});
    for (int i = 0; i < 6; i++) {
        assert_int_equal(prof_rotate(recording), 0);
    }
    assert_int_equal(prof_flush(), 0);
    assert_int_equal(disk_use("few").open, 1);
    const glob_t *segments = finished_segments("few");
    assert_int_equal(segments->gl_pathc, 2);
    assert_contains(segments->gl_pathv[0], "-000005.log");
    assert_contains(segments->gl_pathv[1], "-000006.log");
    assert_int_equal(prof_stop(recording), 0);
}

TEST(a_smaller_bound_applies_to_what_is_there)
{
    prof_recording *recording = start_in("shrunk", (struct prof_directory_options){0});
    for (int i = 0; i < 300; i++) {
        assert_int_equal(prof_rotate(recording), 0);
    }
    assert_int_equal(prof_stop(recording), 0);
    recording = start_in("shrunk", (struct prof_directory_options){.max_bytes = 16 * 1024});
    assert_int_equal(prof_stop(recording), 0);
    assert_int_equal(disk_use("shrunk").bytes, 16 * 1024);
}

TEST(the_bounds_hold_in_a_directory_too_large_to_list_each_time)
{
    static const struct prof_directory_options bounds[] = {{.max_files = 300},
                                                           {.max_bytes = 300 * 4096}};
    prof_recording *recordings[2];
    for (size_t kind = 0; kind < COUNT_OF(bounds); kind++) {
        recordings[0] = start_in("large", bounds[kind]);
        recordings[1] = start_in("large", bounds[kind]);
        for (int i = 0; i < (kind ? 50 : 350); i++) {
            assert_int_equal(prof_rotate(recordings[i % 2]), 0);
            struct disk_use use = disk_use("large");
            assert_between(use.finished + use.open, i < 280 && !kind ? 0 : 270, 300);
        }
        assert_int_equal(prof_stop(recordings[0]), 0);
        assert_int_equal(prof_stop(recordings[1]), 0);
    }
}

TEST(segments_age_away_with_no_switch)
{
    prof_recording *recording =
        start_in("aging", (struct prof_directory_options){.max_age_ms = 200});
    assert_int_equal(prof_rotate(recording), 0);
    eventually(disk_use("aging").finished == 0);
    assert_int_equal(prof_stop(recording), 0);

    run_ok("mv aging/*.log aging/" OLD_NAME(1));
    struct prof_directory_options an_hour = {.max_age_ms = 3600000};
    assert_int_equal(prof_stop(start_in("aging", an_hour)), 0);
    assert_int_equal(access("aging/" OLD_NAME(1), F_OK), -1);
    assert_int_equal(prof_stop(start_in("aging", an_hour)), 0);
    assert_int_equal(disk_use("aging").finished, 2);
}

TEST(no_other_file_is_touched)
{
    assert_int_equal(prof_stop(start_in("source", (struct prof_directory_options){0})), 0);
    run_ok(
        "mkdir mixed && cd mixed && head -c 100000 /dev/zero >large && cp ../source/* prof.log && "
        "cp prof.log " OLD_NAME(1) ".keep && echo notes >" OLD_NAME(
            2) " && "
               "ln -s prof.log " OLD_NAME(3) " && mkdir " OLD_NAME(
                   4) " && "
                      "echo notes >prof-20200101T000000.000Z-1-000005.open");
    const char *list = "cd mixed && ls -dl large prof.log prof-2020*";
    char *listed = strdup(run_ok("%s", list));

    struct prof_directory_options tight = {
        .max_bytes = 16 * 1024, .max_files = 2, .max_age_ms = 1000};
    prof_recording *recording = start_in("mixed", tight);
    for (int i = 0; i < 5; i++) {
        assert_int_equal(prof_rotate(recording), 0);
    }
    assert_int_equal(prof_stop(recording), 0);
    assert_string_equal(run_ok("%s", list), listed);
    free(listed);
}

TEST(a_kept_lock_delays_segments_but_not_the_host)
{
    struct prof_options options = {.size = sizeof options, .stop_timeout_ms = 100};
    assert_int_equal(mkdir("locked", 0777), 0);
    int directory = open("locked", O_RDONLY);
    assert_int_equal(flock(directory, LOCK_EX), 0);
    prof_recording *waiting = start_in("locked", (struct prof_directory_options){0});
    prof_recording *hasty;
    assert_int_equal(prof_start_directory("locked", &options, NULL, &hasty), 0);
    bulky_work(50);
    assert_int_equal(prof_rotate(hasty), -ETIMEDOUT);
    assert_int_equal(prof_stop(hasty), -ETIMEDOUT);
    close(directory);
    assert_int_equal(prof_stop(waiting), 0);
    assert_true(read_each_segment("locked").samples > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bound_holds_across_processes_and_restarts),
        cmocka_unit_test(the_oldest_go_first_and_the_open_one_counts),
        cmocka_unit_test(a_smaller_bound_applies_to_what_is_there),
        cmocka_unit_test(the_bounds_hold_in_a_directory_too_large_to_list_each_time),
        cmocka_unit_test(segments_age_away_with_no_switch),
        cmocka_unit_test(no_other_file_is_touched),
        cmocka_unit_test(a_kept_lock_delays_segments_but_not_the_host),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
