/* Crashes, full disks, and consumers that delete too much. */
#include "segments.h"
#include "support/child.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/work.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

DEFINE_WORK(while_full)
DEFINE_WORK(recovered)

static int ready[2];

static void switch_until_killed(void)
{
    struct prof_directory_options options = {.rotate_bytes = 2048, .max_bytes = 64 * 1024};
    prof_recording *recording = start_in("killed", options);
    child_requires(write(ready[1], "", 1) == 1);
    for (;;) {
        bulky_work(1);
        child_requires(prof_rotate(recording) == 0);
    }
}

TEST(sigkill_never_leaves_an_unreadable_finished_segment)
{
    enum { KILLS = 200, LONGEST_LIFE_US = 12000 };
    assert_int_equal(pipe(ready), 0);
    work_steps(1); /* so that the children need not calibrate */
    unsigned seed = 7;
    size_t left_open = 0;
    uint64_t samples = 0;
    for (int i = 0; i < KILLS; i++) {
        pid_t child = start_child(switch_until_killed);
        assert_int_equal(read(ready[0], &(char){0}, 1), 1);
        usleep((useconds_t)(rand_r(&seed) % LONGEST_LIFE_US));
        kill(child, SIGKILL);
        int status;
        waitpid(child, &status, 0);
        assert_int_equal(status, SIGKILL);
        struct disk_use use = disk_use("killed");
        assert_between(use.bytes, 0, 64 * 1024);
        assert_between(use.open, 0, 1);
        left_open += use.open;
        samples += read_each_segment("killed").samples;
    }
    print_message("%zu of %d kills left a segment open\n", left_open, KILLS);
    assert_true(left_open > 0 && samples > 0);
}

static void record_and_crash(void)
{
    start_in("crashed", (struct prof_directory_options){0});
    bulky_work(60);
    child_requires(prof_flush() == 0);
}

static void record_nothing(void)
{
    child_requires(prof_stop(start_in("crashed", (struct prof_directory_options){0})) == 0);
}

TEST(a_segment_left_open_is_readable_and_tidied)
{
    in_child(record_and_crash);
    assert_int_equal(disk_use("crashed").open, 1);
    struct prof_totals left = measure("crashed")->totals;
    assert_true(left.samples > 0);
    run_ok("cd crashed && f=$(ls) && head -c 40 $f >../cut && cat ../cut >>$f && "
           "touch prof-20200101T000000.000Z-1-000001.open");

    in_child(record_nothing);
    assert_int_equal(disk_use("crashed").open, 0);
    assert_int_equal(disk_use("crashed").finished, 2);
    read_each_segment("crashed");
    const char *tidied = finished_segments("crashed")->gl_pathv[0];
    assert_int_equal(measure(tidied)->totals.samples, left.samples);
}

static void map_id(const char *path, unsigned id)
{
    int fd = open(path, O_WRONLY);
    child_requires(dprintf(fd, "0 %u 1", id) > 0);
    close(fd);
}

static void mount_small_disk(void)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) {
        exit_skipped("no user namespace can be made here");
    }
    int groups = open("/proc/self/setgroups", O_WRONLY);
    if (dprintf(groups, "deny") < 0) {
        exit_skipped("a user namespace has no rights here");
    }
    map_id("/proc/self/uid_map", user);
    map_id("/proc/self/gid_map", group);
    if (mkdir("disk", 0777) != 0 || mount("small", "disk", "tmpfs", 0, "size=1m") != 0) {
        exit_skipped("no tmpfs can be mounted here");
    }
}

static void fill_disk_and_recover(void)
{
    mount_small_disk();
    prof_recording *recording = start_in("disk/spool", (struct prof_directory_options){0});
    child_requires(prof_rotate(recording) == 0);
    int filler = open("disk/filler", O_WRONLY | O_CREAT, 0644);
    static const char block[4096];
    while (write(filler, block, sizeof block) > 0) {
    }
    int result;
    do {
        while_full(20);
    } while ((result = prof_rotate(recording)) == 0);
    child_requires(result == -ENOSPC && strstr(prof_last_error(), "No space"));
    while_full(100);

    child_requires(ftruncate(filler, 0) == 0);
    while (prof_rotate(recording) == -ENOSPC) {
        recovered(20);
    }
    recovered(50);
    struct prof_recording_stats stats = PROF_STATS_INIT;
    prof_pause();
    child_requires(prof_stats(recording, &stats) == 0 && prof_stop(recording) == 0);
    child_requires(system("cp -r disk/spool saved") == 0);
    write_file("samples", &stats.samples, sizeof stats.samples);
}

TEST(a_full_disk_is_survived_and_recovered_from)
{
    in_child(fill_disk_and_recover);
    uint64_t *taken = (uint64_t *)read_file("samples", NULL);
    assert_int_equal(read_each_segment("saved").samples, *taken);
    free(taken);
    assert_int_equal(disk_use("saved").open, 0);
    assert_int_equal(measure("saved")->summary.warnings, 0);
    assert_has_stack("*;while_full*");
    assert_has_stack("*;recovered*");
}

static void record_with_small_files(void)
{
    struct rlimit limit = {6000, 6000};
    child_requires(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    prof_recording *recording = start_in("small", (struct prof_directory_options){0});
    while (disk_use("small").finished < 2) {
        bulky_work(10);
    }
    prof_stop(recording); /* it fails if the last segment was cut too */
}

TEST(a_limit_on_file_size_cuts_segments_and_says_so)
{
    in_child(record_with_small_files);
    assert_true(read_each_segment("small").samples > 0);
    assert_true(note_value("small", PROF_NOTE_DISCARDED) > 0);
    assert_contains(measure("small")->notes, "limit on a file's size");
}

TEST(deleting_the_parent_of_the_directory_does_no_harm)
{
    prof_recording *recording = start_in("var/lib/spool", (struct prof_directory_options){0});
    assert_int_equal(prof_flush(), 0);
    run_ok("mv var old && rm -r old");
    eventually(disk_use("var/lib/spool").open == 1);
    recovered(50);
    assert_int_equal(prof_stop(recording), 0);
    assert_contains(measure("var/lib/spool")->notes, "deleted or moved");
    assert_has_stack("*;recovered*");
}

TEST(deleting_files_or_the_directory_does_no_harm)
{
    static const char *const deeds[] = {"rm spool/*", "mv spool gone && rm -r gone",
                                        "mv spool moved"};
    for (size_t i = 0; i < COUNT_OF(deeds); i++) {
        prof_recording *recording = start_in("spool", (struct prof_directory_options){0});
        bulky_work(20);
        assert_int_equal(prof_flush(), 0);
        run_ok("%s", deeds[i]);
        eventually(disk_use("spool").open == 1);
        recovered(50);
        assert_int_equal(prof_rotate(recording), 0);
        assert_int_equal(prof_stop(recording), 0);
        assert_int_equal(disk_use("spool").open, 0);
        read_each_segment("spool");
        assert_true(note_value("spool", PROF_NOTE_DISCARDED) > 0);
        assert_contains(measure("spool")->notes, "deleted or moved");
        assert_has_stack("*;recovered*");
    }
}

int main(void)
{
    /* Those that fork come before any that starts a thread. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sigkill_never_leaves_an_unreadable_finished_segment),
        cmocka_unit_test(a_segment_left_open_is_readable_and_tidied),
        cmocka_unit_test(a_full_disk_is_survived_and_recovered_from),
        cmocka_unit_test(a_limit_on_file_size_cuts_segments_and_says_so),
        cmocka_unit_test(deleting_the_parent_of_the_directory_does_no_harm),
        cmocka_unit_test(deleting_files_or_the_directory_does_no_harm),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
