/* The collector can be held up in the middle of a look at a blocked thread. */
#include "waits.h"

#include "stacks/blocked_walk.h"
#include "support/scratch.h"
#include "support/test.h"

#include <dlfcn.h>
#include <prof/prof.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool is_in_first_plugin;
static sem_t walk_begins;
static sem_t plugin_is_replaced;

__typeof__(blocked_walk) __real_blocked_walk;

enum walk_end __wrap_blocked_walk(struct walk *walk, const struct stack_window *window,
                                  struct code_view *view)
{
    if (atomic_exchange(&is_in_first_plugin, false)) {
        sem_post(&walk_begins);
        sem_wait(&plugin_is_replaced);
    }
    return __real_blocked_walk(walk, window, view);
}

static void await_walk(void)
{
    is_in_first_plugin = true;
    sem_wait(&walk_begins);
}

static void let_walk_go_on(void)
{
    sem_post(&plugin_is_replaced);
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
    if (access("/proc/thread-self/syscall", R_OK) != 0) {
        skip_because("/proc does not show the registers of blocked threads");
    }
    sem_init(&walk_begins, 0, 0);
    sem_init(&plugin_is_replaced, 0, 0);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_never_gets_the_name_of_a_later_plugin),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
