/* Elapsed time adds up, and is cut where it must be. */
#include "processes.h"
#include "waits.h"

#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <math.h>
#include <prof/prof.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define assert_near(value, expected, margin)                                                       \
    assert_between(value, (expected) - (margin), (expected) + (margin))

#define DEFINE_NAP(name)                                                                           \
    __attribute__((noinline)) void name(unsigned milliseconds)                                     \
    {                                                                                              \
        __asm__ volatile("" : : "r"(#name));                                                       \
        usleep(milliseconds * 1000);                                                               \
    }

DEFINE_WORK(compute)
DEFINE_NAP(nap)
DEFINE_NAP(long_nap)
DEFINE_NAP(paused_nap)

static sem_t has_started;
static sem_t may_end;
static pid_t idler_tid;

__attribute__((noinline)) void *idle(void *name)
{
    pthread_setname_np(pthread_self(), name);
    idler_tid = gettid();
    sem_post(&has_started);
    while (sem_wait(&may_end) != 0) {
    }
    return NULL;
}

/* A thread that runs at all may get a sample, which weighs a whole tick. */
static void await_idler(void)
{
    sem_wait(&has_started);
    eventually(run("grep -q ') S' /proc/%d/stat", idler_tid)->status == 0);
}

static pthread_t start_idler(void)
{
    static char name[] = "idler";
    pthread_t thread = spawn(idle, name);
    await_idler();
    return thread;
}

static void end_idler(pthread_t thread)
{
    sem_post(&may_end);
    join(thread);
}

struct life {
    char name[16];
    double compute_ms;
    unsigned nap_ms;
    int cpu;
    /* From inside, which leaves out its waits for a first turn and for its end. */
    double seconds;
    double cpu_seconds;
    double most_seconds; /* from outside */
};

static void *live(void *argument)
{
    struct life *life = argument;
    pthread_setname_np(pthread_self(), life->name);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(life->cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    /* The collector has found this thread, and a sample gives its time in the run queue a place. */
    assert_int_equal(prof_flush(), 0);
    compute(life->nap_ms ? 0 : 30);
    double began = now_seconds();
    double cpu_before = thread_seconds();
    while (now_seconds() - began < 2) {
        compute(life->compute_ms);
        if (life->nap_ms) {
            nap(life->nap_ms);
        }
    }
    life->seconds = now_seconds() - began;
    life->cpu_seconds = thread_seconds() - cpu_before;
    assert_int_equal(prof_flush(), 0);
    return NULL;
}

TEST(a_threads_total_is_its_lifetime_on_a_crowded_cpu)
{
    struct life lives[] = {
        {.name = "busy-1", .compute_ms = 5},
        {.name = "busy-2", .compute_ms = 5},
        {.name = "mixed", .compute_ms = 3, .nap_ms = 3},
        {.name = "fidgety", .compute_ms = 0.05, .nap_ms = 1},
        {.name = "sleepy", .nap_ms = 700},
    };
    pthread_t threads[COUNT_OF(lives)];
    work_steps(1);
    int fd = enable_wall("lives.log", 0);
    int cpu = sched_getcpu();
    double began = now_seconds();
    for (size_t i = 0; i < COUNT_OF(lives); i++) {
        lives[i].cpu = cpu;
        threads[i] = spawn(live, &lives[i]);
    }
    for (size_t i = 0; i < COUNT_OF(lives); i++) {
        join(threads[i]);
        assert_int_equal(prof_flush(), 0); /* the collector has missed it by now */
        lives[i].most_seconds = now_seconds() - began;
    }
    disable_and_close(fd);

    for (size_t i = 0; i < COUNT_OF(lives); i++) {
        struct answer answer = ASK("lives.log", .thread = lives[i].name);
        assert_between(answer.elapsed, 0.97 * lives[i].seconds, 1.03 * lives[i].most_seconds);
    }
    struct answer busy = ASK("lives.log", .thread = "busy-1", .stack = "*;live;compute");
    assert_between(busy.in_state[PROF_WAIT_FOR_CPU],
                   0.9 * (lives[0].seconds - lives[0].cpu_seconds),
                   1.1 * (lives[0].most_seconds - lives[0].cpu_seconds));
    assert_true(busy.in_state[PROF_WAIT_BLOCKED] == 0);
    assert_between(ASK("lives.log", .thread = "sleepy", .stack = "*;live;nap;*").elapsed,
                   0.9 * lives[4].seconds, lives[4].most_seconds);
    assert_true(measure("lives.log")->totals.weight_ns < measure("lives.log")->totals.cpu_ns * 2);
    assert_true(measure("lives.log")->totals.wait_ns == 0);
}

static double seconds_in_run_queue(pid_t tid)
{
    return atof(run_ok("cut -d' ' -f2 /proc/%d/schedstat", tid)) / 1e9;
}

/* This holds for looks that come on time. A collector that waits for a CPU often gets the one that
 * the host gives up, and so sees the start of every wait, however short. */
TEST(short_waits_are_shared_out_by_their_length)
{
    int fd = create_log("shares.log");
    struct prof_options options = {sizeof options, .hz = 5000,
                                   .flags = PROF_WALL | PROF_THIS_THREAD};
    assert_int_equal(prof_enable(fd, &options), 0); /* a rate that keeps the looks 10 ms apart */
    assert_int_equal(prof_flush(), 0);
    pid_t collector = atoi(run_ok("cd /proc/%d/task && grep -lx prof-collector */comm", getpid()));
    sched_setscheduler(collector, SCHED_FIFO, &(struct sched_param){1}); /* if that is allowed */
    double late = -seconds_in_run_queue(collector);
    double longest_round = 0;
    for (int i = 0; i < 1000; i++) {
        double began = now_seconds();
        nap(1);
        long_nap(4);
        longest_round = fmax(longest_round, now_seconds() - began);
    }
    late += seconds_in_run_queue(collector);
    sched_setscheduler(collector, SCHED_OTHER, &(struct sched_param){0});
    disable_and_close(fd);
    if (late > 0.1) {
        skip_because("the machine is too busy for the collector to look on time");
    }
    double in_long = ASK("shares.log", .stack = "*;long_nap;*").in_state[PROF_WAIT_BLOCKED];
    double in_short = ASK("shares.log", .stack = "*;nap;*").in_state[PROF_WAIT_BLOCKED];
    /* Some 500 looks give a standard error of 2%, and up to twice that on a busy machine. */
    assert_near(in_long / (in_long + in_short), 0.8, 0.15);
    assert_true(in_long + in_short > 0.75 * 5);
    /* One wait is not taken for the same as the one before it. */
    assert_true(ASK("shares.log", .stack = "*nap;*").oldest_wait < longest_round + 0.1);
}

static void *idle_in_context(void *name)
{
    PROF_REGION("outer");
    PROF_REGION("inner");
    prof_label_set("tenant", "acme");
    return idle(name);
}

TEST(a_wait_has_the_regions_and_labels_from_before_the_recording)
{
    pthread_t thread = spawn(idle_in_context, (char[]){"idler"});
    await_idler();
    await_idle_library();
    int fd = enable_wall("context.log", 0);
    nap(200);
    assert_int_equal(prof_flush(), 0);
    disable_and_close(fd);
    end_idler(thread);
    struct answer answer = ASK("context.log", .thread = "idler", .region = "inner",
                               .label = "tenant=acme", .stack = "*;idle_in_context;idle;*");
    assert_near(answer.elapsed, answer.length, 0.01);
    assert_true(answer.cpu == 0);
    assert_true(ASK("context.log", .region = "outer").elapsed == answer.elapsed);
}

TEST(an_unchanged_wait_takes_few_records_and_shows_in_any_range)
{
    pthread_t thread = start_idler();
    int fd = enable_wall("idle.log", 0);
    nap(1500);
    disable_and_close(fd);
    end_idler(thread);
    struct answer whole = ASK("idle.log", .thread = "idler");
    assert_between(whole.waits, 1, 5 + whole.length);
    assert_near(whole.oldest_wait, whole.length, 0.01);
    assert_near(ASK("idle.log", .thread = "idler", .from = "0.9s", .to = "0.95s").elapsed, 0.05,
                1e-4);
}

TEST(overlapping_recordings_hold_each_wait_once)
{
    pthread_t thread = start_idler();
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL;
    int fd = enable_wall("overlap.log", 0);
    for (int i = 0; i < 3; i++) {
        prof_recording *inner;
        nap(40);
        assert_int_equal(prof_start(fd, &options, &inner), 0);
        nap(60);
        assert_int_equal(prof_stop(inner), 0);
    }
    disable_and_close(fd);
    end_idler(thread);
    for (char number[] = "1"; number[0] <= '4'; number[0]++) {
        struct answer one = ASK("overlap.log", .recording = number, .thread = "idler");
        assert_near(one.elapsed, one.length, 0.001);
        assert_int_equal(ASK("overlap.log", .recording = number).early_waits, 0);
    }
    struct answer all = ASK("overlap.log", .thread = "idler");
    assert_near(all.elapsed, all.length, 0.001);
}

TEST(a_recording_of_cpu_time_beside_it_gets_no_waits)
{
    int wall = enable_wall("wall.log", 0);
    int cpu = create_log("cpu.log");
    assert_int_equal(prof_enable(cpu, NULL), 0);
    nap(100);
    disable_and_close(wall);
    disable_and_close(cpu);
    prof_reader *reader;
    prof_profile *profile;
    require(prof_reader_open("cpu.log", PROF_READ_WAITS, &reader) == 0);
    require(prof_profile_load(reader, NULL, &profile) == 0);
    assert_int_equal(prof_profile_totals(profile)->wait_ns, 0);
    prof_profile_free(profile);
    prof_reader_close(reader);
    assert_true(ASK("wall.log").in_state[PROF_WAIT_BLOCKED] > 0.05);
}

/* Returns how long it was paused. */
static double pause_often(void (*pause)(void), void (*resume)(void))
{
    double paused = 0;
    for (unsigned i = 0; i < 12; i++) {
        nap(15);
        pause();
        double began = now_seconds();
        paused_nap(i ? 3 * i : 200);
        paused += now_seconds() - began;
        resume();
    }
    return paused;
}

static void check_pausing(void (*pause)(void), void (*resume)(void), bool pauses_others)
{
    pthread_t thread = start_idler();
    int fd = enable_wall("pause.log", 0);
    double paused = pause_often(pause, resume);
    disable_and_close(fd);
    end_idler(thread);
    struct answer own = ASK("pause.log", .thread = "wall_test");
    assert_near(own.elapsed, own.length - paused, 0.02);
    assert_true(ASK("pause.log", .stack = "*;paused_nap;*").elapsed == 0);
    assert_near(ASK("pause.log", .thread = "idler").elapsed,
                own.length - (pauses_others ? paused : 0), 0.02);
}

TEST(paused_time_appears_nowhere)
{
    check_pausing(prof_pause, prof_resume, true);
    check_pausing(prof_thread_pause, prof_thread_resume, false);
}

TEST(only_chosen_threads_wait_in_their_recording)
{
    pthread_t thread = start_idler();
    int fd = enable_wall("chosen.log", PROF_THIS_THREAD);
    nap(100);
    disable_and_close(fd);
    end_idler(thread);
    struct answer all = ASK("chosen.log");
    assert_near(all.elapsed, all.length, 0.01);
}

TEST(a_limit_on_the_duration_cuts_the_waits)
{
    pthread_t thread = start_idler();
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL;
    options.duration_limit_ms = 300;
    int fd = create_log("limit.log");
    assert_int_equal(prof_enable(fd, &options), 0);
    nap(300);
    assert_int_equal(prof_flush(), 0); /* the collector has had a round since */
    disable_and_close(fd);
    end_idler(thread);
    struct answer answer = ASK("limit.log", .thread = "idler");
    assert_near(answer.elapsed, answer.length, 0.001);
    assert_int_equal(answer.end_reason, PROF_END_DURATION_LIMIT);
}

TEST(a_flush_writes_the_waits_so_far)
{
    pthread_t thread = start_idler();
    int fd = enable_wall("flush.log", 0);
    nap(300);
    assert_int_equal(prof_flush(), 0);
    assert_true(ASK("flush.log", .thread = "idler").elapsed >= 0.3);
    disable_and_close(fd);
    end_idler(thread);
}

static void format_date(char *text, size_t size, int64_t ns)
{
    size_t length = strftime(text, size, "%FT%T", gmtime(&(time_t){ns / 1000000000}));
    snprintf(text + length, size - length, ".%03dZ", (int)(ns / 1000000 % 1000));
}

TEST(a_wait_across_segments_shows_in_any_range)
{
    pthread_t thread = start_idler();
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL;
    struct prof_directory_options directory = PROF_DIRECTORY_OPTIONS_INIT;
    directory.rotate_ms = 100;
    prof_recording *recording;
    assert_int_equal(prof_start_directory("segments", &options, &directory, &recording), 0);
    nap(600);
    assert_int_equal(prof_stop(recording), 0);
    end_idler(thread);
    /* Times into a directory count from its first name, which was given before the recording began.
     */
    int64_t start_ns = prof_reader_recording(measure("segments")->reader, 0)->start_ns;
    char from[64];
    char to[64];
    format_date(from, sizeof from, start_ns + 250000000);
    format_date(to, sizeof to, start_ns + 300000000);
    assert_near(ASK("segments", .thread = "idler", .from = from, .to = to).elapsed, 0.05, 1e-4);
}

static int set_up(void **state)
{
    sem_init(&has_started, 0, 0);
    sem_init(&may_end, 0, 0);
    return scratch_enter(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_has_the_regions_and_labels_from_before_the_recording),
        cmocka_unit_test(a_threads_total_is_its_lifetime_on_a_crowded_cpu),
        cmocka_unit_test(short_waits_are_shared_out_by_their_length),
        cmocka_unit_test(an_unchanged_wait_takes_few_records_and_shows_in_any_range),
        cmocka_unit_test(overlapping_recordings_hold_each_wait_once),
        cmocka_unit_test(a_recording_of_cpu_time_beside_it_gets_no_waits),
        cmocka_unit_test(paused_time_appears_nowhere),
        cmocka_unit_test(only_chosen_threads_wait_in_their_recording),
        cmocka_unit_test(a_limit_on_the_duration_cuts_the_waits),
        cmocka_unit_test(a_wait_across_segments_shows_in_any_range),
        cmocka_unit_test(a_flush_writes_the_waits_so_far),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
