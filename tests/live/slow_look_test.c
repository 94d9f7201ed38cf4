/* The collector can be held up in the middle of a look at a blocked thread. */
#include "waits.h"

#include "stacks/blocked_walk.h"
#include "support/eventually.h"
#include "support/scratch.h"
#include "support/test.h"

#include <dlfcn.h>
#include <prof/prof.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool holds_next_walk;
static sem_t walk_begins;
static sem_t walk_may_go_on;

__typeof__(blocked_walk) __real_blocked_walk;

enum walk_end __wrap_blocked_walk(struct walk *walk, const struct stack_window *window,
                                  struct code_view *view)
{
    if (atomic_exchange(&holds_next_walk, false)) {
        sem_post(&walk_begins);
        sem_wait(&walk_may_go_on);
    }
    return __real_blocked_walk(walk, window, view);
}

static void await_walk(void)
{
    holds_next_walk = true;
    sem_wait(&walk_begins);
}

static void let_walk_go_on(void)
{
    sem_post(&walk_may_go_on);
    prof_flush();
}

static void wait_in_plugin(const char *path, const char *function, void (*wait)(void))
{
    PROF_REGION(function);
    void *handle = dlopen(path, RTLD_NOW);
    require(handle);
    void *address = dlsym(handle, function);
    void (*call)(void (*)(void));
    memcpy(&call, &address, sizeof call);
    call(wait);
    dlclose(handle);
}

TEST(a_wait_never_gets_the_name_of_a_later_plugin)
{
    int fd = enable_wall("log", 0);
    for (int i = 0; i < 10; i++) {
        wait_in_plugin(TEST_BINARY_DIR "/hosts/programs/plugin_a.so", "wait_in_plugin_a",
                       await_walk);
        wait_in_plugin(TEST_BINARY_DIR "/hosts/programs/plugin_b.so", "wait_in_plugin_b",
                       let_walk_go_on);
    }
    disable_and_close(fd);
    assert_true(ASK("log").in_state[PROF_WAIT_BLOCKED] > 0);
    assert_true(ASK("log", .region = "wait_in_plugin_a", .stack = "*plugin_b*").elapsed == 0);
}

TEST(a_pause_that_ends_during_a_look_stays_out)
{
    int fd = enable_wall("paused.log", 0);
    prof_pause();
    double began = now_seconds();
    await_walk();
    usleep(200000);
    double paused = now_seconds() - began;
    prof_resume();
    let_walk_go_on();
    disable_and_close(fd);
    struct answer answer = ASK("paused.log");
    assert_between(answer.elapsed, 1e-6, answer.length - paused + 0.02);
}

int main(void)
{
    if (access("/proc/thread-self/syscall", R_OK) != 0) {
        exit_skipped("/proc does not show the registers of blocked threads");
    }
    sem_init(&walk_begins, 0, 0);
    sem_init(&walk_may_go_on, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_never_gets_the_name_of_a_later_plugin),
        cmocka_unit_test(a_pause_that_ends_during_a_look_stays_out),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
