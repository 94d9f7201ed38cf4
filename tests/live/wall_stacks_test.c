/* Blocked threads are unwound whole and left undisturbed, and a mutex's holder is found. */
#include "processes.h"
#include "waits.h"

#include "base/gvisor.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <prof/prof.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void check_build(const char *build)
{
    static const char *const calls[] = {"read",      "recv",      "sleep",      "pause",
                                        "poll",      "select",    "epoll",      "mutex",
                                        "condition", "semaphore", "large_frame"};
    run_ok(TEST_BINARY_DIR "/live/blocking-%s stacks.log", build);
    for (size_t i = 0; i <= COUNT_OF(calls); i++) {
        char pattern[128] = "[!\\[]*;run;middle;before_grown_frame;in_grown_frame;*";
        if (i < COUNT_OF(calls)) {
            snprintf(pattern, sizeof pattern, "[!\\[]*;run;middle;in_%s;*", calls[i]);
        }
        struct answer answer = ASK("stacks.log", .stack = pattern);
        if (answer.elapsed < 0.5 * answer.length) {
            fail_msg("%s lacks %s:\n%s", build, pattern,
                     run_ok(PROF_PROGRAM " export --format folded --wall stacks.log"));
        }
    }
    assert_true(ASK("stacks.log", .stack = "*decoy*").in_state[PROF_WAIT_BLOCKED] == 0);
    assert_true(ASK("stacks.log", .stack = "_start;*;main;*usleep*").elapsed > 0);
    assert_true(ASK("stacks.log").in_state[PROF_WAIT_ON_MUTEX] ==
                ASK("stacks.log", .stack = "*;in_mutex;*").in_state[PROF_WAIT_ON_MUTEX]);
}

TEST(every_kind_of_build_unwinds)
{
    check_build("O0");
    check_build("O2");
    check_build("O2-fp");
}

TEST(no_call_is_interrupted_or_stretched)
{
    const char *output =
        run_ok(PROF_PROGRAM " record --wall --hz 1000 -o quiet.log -- " TEST_BINARY_DIR
                            "/hosts/programs/no_eintr 1 2>&1");
    assert_contains(output, "ok ");
    assert_lacks(output, "FAIL");
    struct answer answer = ASK("quiet.log");
    assert_true(answer.in_state[PROF_WAIT_BLOCKED] > 0);
    assert_true(answer.in_state[PROF_WAIT_BLOCKED] + answer.in_state[PROF_WAIT_FOR_CPU] > 0.5);
}

struct contest {
    const char *name;
    int type;
    int protocol;
    int robustness;
    bool is_timed;
    pthread_mutex_t mutex;
    pthread_t waiter;
};

static atomic_size_t waiters;

static void *wait_for_mutex(void *argument)
{
    struct contest *contest = argument;
    struct timespec far = {.tv_sec = time(NULL) + 1000};
    pthread_setname_np(pthread_self(), contest->name);
    waiters++;
    if (contest->is_timed) {
        pthread_mutex_timedlock(&contest->mutex, &far);
    } else {
        pthread_mutex_lock(&contest->mutex);
    }
    pthread_mutex_unlock(&contest->mutex);
    return NULL;
}

static void *wait_for_stream(void *stream)
{
    pthread_setname_np(pthread_self(), "stdio");
    waiters++;
    flockfile(stream);
    funlockfile(stream);
    return NULL;
}

static void begin_contest(struct contest *contest)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, contest->type);
    pthread_mutexattr_setprotocol(&attributes, contest->protocol);
    pthread_mutexattr_setrobust(&attributes, contest->robustness);
    assert_int_equal(pthread_mutex_init(&contest->mutex, &attributes), 0);
    pthread_mutex_lock(&contest->mutex);
    contest->waiter = spawn(wait_for_mutex, contest);
}

TEST(the_holder_of_every_kind_of_mutex_is_named_and_of_no_other_lock)
{
    struct contest contests[] = {
        {.name = "plain"},
        {.name = "timed", .is_timed = true},
        {.name = "recursive", .type = PTHREAD_MUTEX_RECURSIVE},
        {.name = "checking", .type = PTHREAD_MUTEX_ERRORCHECK},
        {.name = "adaptive", .type = PTHREAD_MUTEX_ADAPTIVE_NP},
        {.name = "inheriting", .protocol = PTHREAD_PRIO_INHERIT},
        {.name = "robust", .robustness = PTHREAD_MUTEX_ROBUST},
    };
    for (size_t i = 0; i < COUNT_OF(contests); i++) {
        begin_contest(&contests[i]);
    }
    FILE *stream = tmpfile();
    require(stream);
    flockfile(stream);
    pthread_t printer = spawn(wait_for_stream, stream);
    eventually(waiters == COUNT_OF(contests) + 1);
    int fd = enable_wall("mutex.log", 0);
    for (int i = 0; i < 4; i++) {
        usleep(50000);
        prof_flush();
    }
    disable_and_close(fd);
    funlockfile(stream);
    join(printer);
    fclose(stream);
    for (size_t i = 0; i < COUNT_OF(contests); i++) {
        pthread_mutex_unlock(&contests[i].mutex);
        join(contests[i].waiter);
    }

    for (size_t i = 0; i < COUNT_OF(contests); i++) {
        struct answer answer = ASK("mutex.log", .thread = contests[i].name);
        assert_true(answer.in_state[PROF_WAIT_ON_MUTEX] > 0.5 * answer.length);
        assert_int_equal(answer.holder_tid, getpid());
        assert_int_equal(answer.lock_address, (uintptr_t)&contests[i].mutex);
    }
    struct answer other = ASK("mutex.log", .thread = "stdio");
    assert_true(other.in_state[PROF_WAIT_BLOCKED] > 0 && other.in_state[PROF_WAIT_ON_MUTEX] == 0);
}

static sem_t alarm_clock;

static void *sleep_until_woken(void *unused)
{
    pthread_setname_np(pthread_self(), "sleeper");
    sem_wait(&alarm_clock);
    return unused;
}

static void let_waits_be_found(void)
{
    for (int i = 0; i < 3; i++) {
        usleep(50000);
        prof_flush();
    }
}

static void assert_sleeper_has_its_stack(pthread_t sleeper)
{
    int fd = enable_wall("sleeper.log", 0);
    let_waits_be_found();
    disable_and_close(fd);
    sem_post(&alarm_clock);
    join(sleeper);
    struct answer answer = ASK("sleeper.log", .stack = "[!\\[]*;sleep_until_woken;*");
    assert_true(answer.elapsed > 0.5 * answer.length);
}

TEST(a_wait_from_before_a_recording_has_its_whole_stack)
{
    sem_init(&alarm_clock, 0, 0);
    int fd = create_log("earlier.log");
    struct prof_options shallow = {.size = sizeof shallow, .flags = PROF_WALL, .max_depth = 1};
    assert_int_equal(prof_enable(fd, &shallow), 0);
    pthread_t sleeper = spawn(sleep_until_woken, NULL);
    let_waits_be_found();
    assert_sleeper_has_its_stack(sleeper);
    disable_and_close(fd);

    /* The library still lingers, and finds this one only as the next recording begins. */
    usleep(200000);
    sleeper = spawn(sleep_until_woken, NULL);
    usleep(2000);
    assert_sleeper_has_its_stack(sleeper);
}

int main(void)
{
    if (is_gvisor()) {
        exit_skipped("gVisor does not show where threads wait");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_build_unwinds),
        cmocka_unit_test(no_call_is_interrupted_or_stretched),
        cmocka_unit_test(the_holder_of_every_kind_of_mutex_is_named_and_of_no_other_lock),
        cmocka_unit_test(a_wait_from_before_a_recording_has_its_whole_stack),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
