/* Makes each allocation for a socket, a viewer and its waits fail in turn. */
#include "processes.h"

#include "api/lifecycle.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <prof/prof.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_long allocations_left;

void *__real_memory_alloc(size_t size);

void *__wrap_memory_alloc(size_t size)
{
    return --allocations_left == 0 ? NULL : __real_memory_alloc(size);
}

/* Returns whether the viewer was served. */
static bool watch_briefly(void)
{
    int viewer = connect_to_socket("a.sock");
    bool is_served = has_data(viewer);
    assert_int_equal(prof_flush(), 0);
    save_connection(viewer, "viewer.log");
    assert_true(!is_served || measure("viewer.log")->summary.warnings == 0);
    return is_served;
}

TEST(every_failure_turns_the_viewer_away_or_gives_it_a_valid_log)
{
    long failing = 0;
    long served = 0;
    do {
        allocations_left = ++failing;
        prof_recording *listening = NULL;
        int result = prof_listen("a.sock", NULL, &listening);
        if (result == 0) {
            served += watch_briefly();
        } else {
            assert_int_equal(result, -ENOMEM);
        }
        assert_int_equal(prof_stop(listening), 0);
        assert_int_equal(access("a.sock", F_OK), -1);
        lifecycle_await_no_threads();
    } while (allocations_left <= 0);
    assert_true(failing > 20 && served > 0);
    eventually(count_entries("/proc/self/task") == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failure_turns_the_viewer_away_or_gives_it_a_valid_log),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
