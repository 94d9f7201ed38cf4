/* A consumer that gets stuck, under both policies. */
#include "segments.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/work.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

enum { TIMEOUT_MS = 200, TIMEOUTS = 10, BOUND = 128 * 1024 };

DEFINE_WORK(while_frozen)
DEFINE_WORK(after_thaw)
DEFINE_WORK(user_paused)

static pid_t consumer;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* It moves each segment that it has asked for into "taken", and lists them in order. */
static void start_consumer(void)
{
    run_ok("rm -rf taken list && mkdir taken && touch list");
    char *arguments[] = {"sh", "-c",
                         "while :; do for f in $(" PROF_PROGRAM " rotate --timeout 1h spool); do "
                         "mv $f taken && echo taken/${f#spool/} >>list; done; done",
                         NULL};
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    assert_int_equal(posix_spawnp(&consumer, "sh", NULL, &attributes, arguments, environ), 0);
    posix_spawnattr_destroy(&attributes);
}

static int end_consumer(void **state)
{
    (void)state;
    if (consumer) {
        kill(-consumer, SIGKILL);
        waitpid(consumer, NULL, 0);
    }
    consumer = 0;
    return 0;
}

static size_t taken_count(void)
{
    return finished_segments("taken")->gl_pathc;
}

static uint64_t samples_of(prof_recording *recording)
{
    struct prof_recording_stats stats = PROF_STATS_INIT;
    assert_int_equal(prof_stats(recording, &stats), 0);
    return stats.samples;
}

static bool has_timers(void)
{
    char *timers = read_file("/proc/self/timers", NULL);
    bool has_any = timers[0] != '\0';
    free(timers);
    return has_any;
}

static prof_recording *start_and_freeze_consumer(enum prof_timeout_policy policy)
{
    run_ok("rm -rf spool");
    struct prof_directory_options options = {.max_bytes = BOUND,
                                             .rotate_bytes = BOUND / 2,
                                             .on_timeout = policy,
                                             .consumer_timeout_ms = TIMEOUT_MS};
    prof_recording *recording = start_in("spool", options);
    start_consumer();
    while (taken_count() < 2) {
        bulky_work(10);
    }
    kill(-consumer, SIGSTOP);
    return recording;
}

/* Returns the time that it took, in microseconds. */
static double work_through_timeouts(void)
{
    double began_ms = now_ms();
    while (now_ms() - began_ms < TIMEOUTS * TIMEOUT_MS) {
        bulky_work(5);
        while_frozen(5);
        assert_true(disk_use("spool").bytes <= BOUND);
    }
    return 1000 * (now_ms() - began_ms);
}

/* Returns the first segment that was finished at the consumer's return. */
static const char *thaw_and_stop(prof_recording *recording, enum prof_note_code note,
                                 double least_us)
{
    size_t before = taken_count();
    kill(-consumer, SIGCONT);
    eventually(taken_count() >= before + 2); /* one of them may be from before the freeze */
    uint64_t samples = samples_of(recording);
    for (size_t goal = taken_count() + 2;
         taken_count() < goal || samples_of(recording) < samples + 20;) {
        after_thaw(10);
    }
    end_consumer(NULL);
    assert_int_equal(prof_stop(recording), 0);
    run_ok("mv spool/*.log taken");
    measure("taken");
    assert_has_stack("*;after_thaw*");

    const glob_t *segments = finished_segments("taken");
    for (size_t i = before; i < segments->gl_pathc; i++) {
        if ((double)note_value(segments->gl_pathv[i], note) >= least_us) {
            return segments->gl_pathv[i];
        }
    }
    fail_msg("no segment states the %g us that are missing", least_us);
    return "";
}

TEST(keep_newest_discards_and_says_so)
{
    prof_recording *recording = start_and_freeze_consumer(PROF_KEEP_NEWEST);
    double frozen_us = work_through_timeouts();
    assert_between(disk_use("spool").finished, 0, 2);
    const struct measured *first =
        measure(thaw_and_stop(recording, PROF_NOTE_DISCARDED, frozen_us / 2));
    print_message("the first segment has %ju bytes, %.3f s\n", (uintmax_t)first->summary.bytes,
                  first->seconds);
    assert_contains(first->notes, "only the newest data was kept");
    /* A timeout's worth, and as much again for a collector that is late. */
    assert_between(first->seconds, 0, 2 * TIMEOUT_MS / 1e3);
}

TEST(pause_takes_no_samples_and_says_so)
{
    prof_recording *recording = start_and_freeze_consumer(PROF_PAUSE_SAMPLING);
    usleep(2 * TIMEOUT_MS * 1000); /* for a request that was on its way */
    eventually(!has_timers());
    uint64_t samples = samples_of(recording);
    double frozen_us = work_through_timeouts();
    assert_false(has_timers());
    assert_int_equal(samples_of(recording), samples);

    const struct measured *first = measure(thaw_and_stop(recording, PROF_NOTE_GAP, frozen_us));
    print_message("the first segment has %ju bytes\n", (uintmax_t)first->summary.bytes);
    assert_between(first->summary.bytes, 1, 1024);
    measure("taken");
    assert_has_no_stack("*;while_frozen*");
    assert_between(seconds_in("[[]unsampled]"), 0, frozen_us / 1e6 / 10);
}

TEST(the_pause_leaves_other_recordings_and_the_users_pause_alone)
{
    int log = create_log("other.log");
    assert_int_equal(prof_enable(log, NULL), 0);
    struct prof_directory_options options = {.on_timeout = PROF_PAUSE_SAMPLING,
                                             .consumer_timeout_ms = 50};
    prof_recording *recording = start_in("paused", options);
    eventually(disk_use("paused").finished == 1);
    assert_true(has_timers());
    prof_resume(); /* unmatched, so it must not end the library's pause */
    while_frozen(50);
    prof_pause();
    assert_int_equal(prof_rotate(recording), 0);
    user_paused(50);
    prof_resume();
    assert_int_equal(prof_stop(recording), 0);
    assert_int_equal(prof_disable(log), 0);
    close(log);

    measure("other.log");
    assert_has_stack("*;while_frozen*");
    assert_has_no_stack("*;user_paused*");
    measure("paused");
    assert_has_no_stack("*;while_frozen*");
    assert_has_no_stack("*;user_paused*");
}

/* The library looks for the file every 100 ms, which is longer than this timeout. */
TEST(a_request_in_time_is_not_overlooked)
{
    for (int attempts = 0, in_time = 0; in_time < 3; attempts++) {
        if (attempts == 200) {
            skip_because("the machine is too busy to make a request within 30 ms");
        }
        double began_ms = now_ms();
        prof_recording *recording =
            start_in("punctual", (struct prof_directory_options){.consumer_timeout_ms = 30});
        assert_int_equal(prof_flush(), 0);
        usleep(5000);
        write_file("punctual/.rotate", "", 0);
        bool was_in_time = now_ms() - began_ms < 30;
        eventually(disk_use("punctual").finished == 1);
        if (was_in_time) {
            const char *first = finished_segments("punctual")->gl_pathv[0];
            assert_int_equal(note_value(first, PROF_NOTE_DISCARDED), 0);
            in_time++;
        }
        assert_int_equal(prof_stop(recording), 0);
        run_ok("rm -r punctual");
    }
}

TEST(a_pause_up_to_the_end_is_stated)
{
    struct prof_directory_options options = {.on_timeout = PROF_PAUSE_SAMPLING,
                                             .consumer_timeout_ms = 20};
    prof_recording *recording = start_in("forsaken", options);
    eventually(disk_use("forsaken").finished == 1);
    usleep(50000);
    assert_int_equal(prof_stop(recording), 0);
    assert_true(note_value("forsaken", PROF_NOTE_GAP) >= 50000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(keep_newest_discards_and_says_so, end_consumer),
        cmocka_unit_test_teardown(pause_takes_no_samples_and_says_so, end_consumer),
        cmocka_unit_test(the_pause_leaves_other_recordings_and_the_users_pause_alone),
        cmocka_unit_test(a_request_in_time_is_not_overlooked),
        cmocka_unit_test(a_pause_up_to_the_end_is_stated),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
