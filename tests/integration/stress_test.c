/* Eight threads use every call at random. An argument gives the seconds; the default is 3. */
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <prof/prof.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 8, LOGS = 3 };

DEFINE_WORK(recorded_work)
DEFINE_WORK(paused_work)

static unsigned seconds = 3;
static int fds[LOGS];
static atomic_bool is_finished;
static atomic_int failures;
static _Atomic(prof_recording *) passed_around;

static void expect_success(int result)
{
    if (result != 0) {
        fprintf(stderr, "%d: %s\n", result, prof_last_error());
        failures++;
    }
}

static void *work_briefly(void *unused)
{
    recorded_work(0.5);
    return unused;
}

static void act(unsigned *seed, int depth)
{
    static const uint32_t rates[] = {0, 0, 50, 1000, 4000};
    struct prof_options options = PROF_OPTIONS_INIT;
    options.hz = rates[rand_r(seed) % COUNT_OF(rates)];
    options.flags = rand_r(seed) % 4;
    int fd = fds[rand_r(seed) % LOGS];
    prof_recording *recording = NULL;
    struct prof_recording_stats stats = PROF_STATS_INIT;
    switch (depth < 4 ? rand_r(seed) % 12 : 11) {
    case 0:
    case 1:
    case 2:
        expect_success(prof_enable(fd, &options));
        act(seed, depth + 1);
        act(seed, depth + 1);
        expect_success(prof_disable(fd));
        break;
    case 3:
        expect_success(prof_start(fd, &options, &recording));
        expect_success(prof_stats(recording, &stats));
        expect_success(prof_stop(atomic_exchange(&passed_around, recording)));
        break;
    case 4:
        prof_pause();
        paused_work(0.1);
        prof_resume();
        break;
    case 5:
        prof_thread_pause();
        paused_work(0.5);
        act(seed, depth + 1);
        prof_thread_resume();
        break;
    case 6:
        prof_region_begin("region");
        expect_success(prof_label_set("key", depth % 2 ? "odd" : NULL));
        act(seed, depth + 1);
        prof_region_end();
        break;
    case 7:
        expect_success(prof_flush());
        break;
    case 8:
        join(spawn(work_briefly, NULL));
        break;
    default:
        recorded_work(1);
    }
}

static void *act_until_finished(void *index)
{
    unsigned seed = 1 + (unsigned)(uintptr_t)index;
    while (!is_finished) {
        act(&seed, 0);
    }
    return NULL;
}

TEST(random_calls_leave_valid_logs)
{
    fds[0] = create_log("a");
    fds[1] = create_log("b");
    fds[2] = create_log("c");
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++) {
        threads[i] = spawn(act_until_finished, (void *)i);
    }
    for (unsigned left = seconds; left;) {
        left = sleep(left);
    }
    is_finished = true;
    for (int i = 0; i < THREADS; i++) {
        join(threads[i]);
    }
    assert_int_equal(prof_stop(passed_around), 0);
    assert_int_equal(failures, 0);

    const struct measured *log = measure("a b c");
    print_message("%lu recordings, %lu samples\n", log->summary.recordings, log->totals.samples);
    assert_int_equal(log->summary.warnings, 0);
    assert_true(log->summary.recordings > 10 && log->totals.samples > 0);
    assert_has_no_stack("*paused_work*");
    await_idle_library();
}

int main(int argc, char **argv)
{
    seconds = argc > 1 ? (unsigned)atoi(argv[1]) : seconds;
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_calls_leave_valid_logs)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
