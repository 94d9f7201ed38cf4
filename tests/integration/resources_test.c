/* The library takes nothing of the host's: not its allocator, descriptors, address space or limits.
 */
#include "support/command.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>
#include <unistd.h>

static int set_up(void **state)
{
    int result = scratch_enter(state);
    run_ok("cd " TEST_BINARY_DIR
           "/hosts/programs && cp at_limits fork_chains* lowest_fd own_malloc slow_exit "
           "\"$OLDPWD\"");
    copy_programs_here();
    return result;
}

TEST(our_threads_never_call_the_allocator)
{
    assert_contains(run_ok("timeout 100 ./own_malloc"), "ok ");
}

TEST(no_descriptor_is_borrowed)
{
    assert_contains(run_ok("timeout 100 ./lowest_fd"), "ok ");
    assert_contains(run_ok("timeout 100 bin/prof record --wall ./lowest_fd"), "ok ");
}

TEST(a_child_inherits_neither_locks_nor_address_space)
{
    assert_contains(run_ok("HOST_LOG=log HOST_HZ=250 timeout 100 ./fork_chains-linked"), "ok ");
    assert_contains(run_ok("timeout 100 bin/prof record ./fork_chains"), "ok ");
    const struct measured *log = measure("prof.log");
    assert_int_equal(log->summary.warnings, 0);
#if __GLIBC_PREREQ(2, 34)
    assert_contains(log->notes, "was copied by _Fork");
#endif
}

/* Limits count all of a user's processes, so each run has a user that nothing else has. */
static const char *record_under(const char *limit, const char *host, const char *what)
{
    if (geteuid() != 0) {
        skip_because("only root can become a user with no other process");
    }
    int user = 1000000 + getpid();
    unlink("prof.log");
    return run_ok("timeout 100 setpriv --reuid %d --regid %d --clear-groups prlimit %s "
                  "bin/prof record ./%s %s",
                  user, user, limit, host, what);
}

static int count_under(const char *limit, const char *what)
{
    return atoi(record_under(limit, "at_limits", what));
}

TEST(children_are_left_out_before_a_fork_fails)
{
    assert_int_equal(count_under("--nproc=32", "processes 20"), 20);
    assert_contains(measure("prof.log")->notes, "was near its limit on processes");
    assert_has_stack("*main;hot_at_limits*");
    assert_contains(run_ok("bin/prof info prof.log"), "19 ");
}

TEST(recording_gives_way_at_the_limit)
{
    assert_int_equal(count_under("--nproc=32", "threads 40"), 31);
    assert_contains(measure("prof.log")->notes, "recording stopped to make room");
    assert_has_stack("*work_and_stay;hot_at_limits*");
}

TEST(timers_leave_room_and_the_missed_threads_are_counted)
{
    assert_int_equal(count_under("--sigpending=32", "timers 24"), 24);
    const struct measured *log = measure("prof.log");
    assert_contains(log->notes, "33 threads were missed");
    assert_has_stack("*work_and_stay;hot_at_limits*");
    assert_true(log->totals.loss_ns[PROF_LOSS_NO_TIMER] > 0);
}

TEST(a_thread_that_is_slow_to_exit_is_missed_once)
{
    record_under("--sigpending=3", "slow_exit", "0.3");
    assert_contains(measure("prof.log")->notes, "4 threads were missed");
}

/* The group's files are made up, in a mount namespace. */
TEST(a_control_groups_limit_counts_too)
{
    const char *format =
        "unshare -rm sh -c 'mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup "
        "&& echo 100 >pids.max && echo %d >pids.current && cd \"$OLDPWD\" && "
        "bin/prof record true'";
    if (run("unshare -rm mount -t tmpfs none /sys/fs/cgroup")->status != 0) {
        skip_because("no mount namespace can be made here");
    }
    run_ok(format, 10);
    assert_lacks(measure("prof.log")->notes, "limit on processes");
    run_ok(format, 90);
    assert_contains(measure("prof.log")->notes, "was near its limit on processes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_threads_never_call_the_allocator),
        cmocka_unit_test(no_descriptor_is_borrowed),
        cmocka_unit_test(a_child_inherits_neither_locks_nor_address_space),
        cmocka_unit_test(children_are_left_out_before_a_fork_fails),
        cmocka_unit_test(recording_gives_way_at_the_limit),
        cmocka_unit_test(timers_leave_room_and_the_missed_threads_are_counted),
        cmocka_unit_test(a_thread_that_is_slow_to_exit_is_missed_once),
        cmocka_unit_test(a_control_groups_limit_counts_too),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
