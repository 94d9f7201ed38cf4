/* Records one program in each way, and compares the log with what the program itself measured.
 * Other tests go deep into each way; this one is short, and needs no tool, so it can run anywhere.
 * With an argument, it is that program. */
#include "base/gvisor.h"
#include "support/command.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <prof/prof.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { PASSES = 4, BLOCK_SIZE = 64 << 20 };

#define LONGEST_SAMPLE (is_gvisor() ? 0.06 : 0.024) /* six ticks, in seconds */
#define PYTHON "/usr/bin/python3 -S"
#define SUBJECT " -- ./ways_test plain"

/* In seconds. */
struct truth {
    double on_main;
    double on_thread;
    double asleep;
};

static struct truth truth;
static pthread_barrier_t warm;

DEFINE_WORK(main_work)
DEFINE_WORK(thread_work)

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *run_thread(void *unused)
{
    double start = thread_seconds();
    thread_work(30);
    pthread_barrier_wait(&warm);
    thread_work(400);
    truth.on_thread = thread_seconds() - start;
    return unused;
}

__attribute__((noinline)) static void take_a_nap(void)
{
    double start = now();
    while (now() < start + 1) {
        sleep(1);
    }
    truth.asleep = now() - start;
}

__attribute__((noinline)) static void keep_a_block(void)
{
    static void *volatile block;
    block = malloc(BLOCK_SIZE);
    require(block);
}

/* Even a collector that is short of CPU time has learned the rules before the work begins. */
static void be_the_subject(void)
{
    pthread_barrier_init(&warm, NULL, 2);
    pthread_t thread = spawn(run_thread, NULL);
    double start = thread_seconds();
    main_work(30);
    take_a_nap();
    prof_flush();
    pthread_barrier_wait(&warm);
    for (int i = 0; i < PASSES; i++) {
        prof_region_begin("pass");
        main_work(150);
        prof_region_end();
    }
    truth.on_main = thread_seconds() - start;
    join(thread);
    keep_a_block();
    write_file("truth", &truth, sizeof truth);
}

static int be_the_linked_subject(uint32_t hz)
{
    struct prof_options options = {sizeof options, .hz = hz, .flags = PROF_WALL | PROF_SPANS};
    int fd = create_log("prof.log");
    require(prof_enable(fd, &options) == 0);
    be_the_subject();
    return prof_disable(fd) != 0;
}

static int set_up(void **state)
{
    int result = scratch_enter(state);
    run_ok("cp " TEST_BINARY_DIR "/platforms/ways_test .");
    copy_programs_here();
    return result;
}

static const struct command_result *run_as_user(const char *command)
{
    return run("rm -f prof.log; LD_LIBRARY_PATH=$PWD/" PROF_LIBDIR " %s %s", without_privilege(),
               command);
}

static void assert_work_is_true(const char *command)
{
    const struct command_result *result = run_as_user(command);
    if (result->status != 0) {
        fail_msg("%s: status %d\n%s", command, result->status, result->err);
    }
    char *bytes = read_file("truth", NULL);
    memcpy(&truth, bytes, sizeof truth);
    free(bytes);
    assert_int_equal(measure("prof.log")->summary.damaged_bytes, 0);
    assert_between(seconds_in("_start;*;main;*main_work*"), 0.75 * truth.on_main,
                   truth.on_main + LONGEST_SAMPLE);
    assert_between(seconds_in("*;run_thread;thread_work*"), 0.75 * truth.on_thread,
                   truth.on_thread + LONGEST_SAMPLE);
    assert_has_no_stack("?truncated?*_work*");
}

/* The sum of the folded stacks that match. */
static double exported(const char *options, const char *pattern)
{
    return atof(run_ok("bin/prof export --format folded %s | grep -E '%s' | "
                       "{ sum=0; while read -r line; do sum=$((sum + ${line##* })); done; "
                       "echo $sum; }",
                       options, pattern));
}

static void assert_nap_is_true(void)
{
    if (is_gvisor()) { /* where waits have no stacks */
        assert_true(exported("--wall", "") - exported("", "") > 0.75e9 * truth.asleep);
    } else {
        assert_between(exported("--wall", "^_start;.*;take_a_nap;") / 1e9, 0.75 * truth.asleep,
                       1.25 * truth.asleep);
    }
}

static void assert_passes_are_true(void)
{
    const char *regions = run_ok("bin/prof report --regions --json");
    const char *count = strstr(regions, "\"count\":");
    const char *total = strstr(regions, "\"total_ns\":");
    require(count && total);
    assert_int_equal(atoi(strchr(count, ':') + 1), PASSES);
    assert_true(atof(strchr(total, ':') + 1) / 1e9 > 0.75 * truth.on_main);
}

static void assert_rate_is_reached(double hz)
{
    const struct measured *log = measure("prof.log");
    if (strstr(log->notes, "perf events")) {
        skip_because("perf events are refused here");
    }
    assert_between((double)log->totals.samples / ((double)log->totals.cpu_ns / 1e9), 0.5 * hz,
                   1.5 * hz);
}

TEST(recorded_at_the_default_rate)
{
    assert_work_is_true("bin/prof record" SUBJECT);
}

TEST(recorded_with_waits_spans_and_the_heap)
{
    assert_work_is_true("bin/prof record --wall --spans --heap" SUBJECT);
    assert_nap_is_true();
    assert_passes_are_true();
    assert_int_equal(exported("--metric live", "^_start;.*;keep_a_block "), BLOCK_SIZE);
}

TEST(recorded_above_the_tick_rate)
{
    assert_work_is_true("bin/prof record --hz 2000 --wall" SUBJECT);
    assert_nap_is_true();
    assert_rate_is_reached(2000);
}

TEST(linked_with_waits_and_spans)
{
    assert_work_is_true("./ways_test 0");
    assert_nap_is_true();
    assert_passes_are_true();
}

TEST(linked_above_the_tick_rate)
{
    assert_work_is_true("./ways_test 2000");
    assert_nap_is_true();
    assert_rate_is_reached(2000);
}

TEST(sampled_from_outside)
{
    if (strstr(run_as_user("bin/prof record --outside true")->err, "perf events")) {
        skip_because("perf events are refused here");
    }
    assert_work_is_true("bin/prof record --outside" SUBJECT);
}

TEST(python_has_its_own_frames)
{
    if (run(PYTHON " -c 'import sys; sys.exit(sys.version_info < (3, 11))'")->status != 0) {
        skip_because("there is no Python 3.11 or later");
    }
    const char script[] = "import time\n"
                          "def inner():\n"
                          "    for i in range(100000): pass\n"
                          "def outer():\n"
                          "    start = time.thread_time()\n"
                          "    while time.thread_time() < start + 0.6: inner()\n"
                          "    print(time.thread_time() - start)\n"
                          "outer()\n";
    write_file("subject.py", script, strlen(script));
    double spent = atof(run_as_user("bin/prof record -- " PYTHON " subject.py")->out);
    require(spent >= 0.6);
    if (strstr(measure("prof.log")->notes, "process_vm_readv is refused")) {
        skip_because("process_vm_readv is refused here");
    }
    assert_between(seconds_in("_start;*;<module>;*outer;*inner*"), 0.5 * spent,
                   spent + LONGEST_SAMPLE);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "plain") == 0) {
        be_the_subject();
        return 0;
    }
    if (argc > 1) {
        return be_the_linked_subject((uint32_t)atoi(argv[1]));
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_at_the_default_rate),
        cmocka_unit_test(recorded_with_waits_spans_and_the_heap),
        cmocka_unit_test(recorded_above_the_tick_rate),
        cmocka_unit_test(linked_with_waits_and_spans),
        cmocka_unit_test(linked_above_the_tick_rate),
        cmocka_unit_test(sampled_from_outside),
        cmocka_unit_test(python_has_its_own_frames),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
