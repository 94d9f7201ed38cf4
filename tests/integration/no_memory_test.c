/* Makes each of the recording side's allocations fail in turn: alone, and with all that follow it.
 */
#include "api/lifecycle.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <prof/prof.h>
#include <stdatomic.h>
#include <unistd.h>

DEFINE_WORK(some_work)

static atomic_long allocations;
static atomic_long first_failure;
static atomic_long last_failure;
static double sampled_seconds;

void *__real_memory_alloc(size_t size);

void *__wrap_memory_alloc(size_t size)
{
    long number = ++allocations;
    return number >= first_failure && number <= last_failure ? NULL : __real_memory_alloc(size);
}

/* Returns whether any allocation failed. */
static bool record_with_failures(long first, long last)
{
    int fd = create_log("log");
    allocations = 0;
    first_failure = first;
    last_failure = last;
    struct prof_options options = {sizeof options, .hz = 5000,
                                   .flags = first % 2 ? PROF_THIS_THREAD : 0};
    int result = prof_enable(fd, &options);
    if (result == 0) {
        PROF_REGION("region");
        some_work(5);
        assert_int_equal(prof_disable(fd), 0);
        assert_int_equal(measure("log")->summary.warnings, 0);
        sampled_seconds += seconds_in("*some_work*");
        assert_has_no_stack("*some_work*;*some_work*");
    } else {
        assert_int_equal(result, -ENOMEM);
        assert_contains(prof_last_error(), "memory");
        assert_int_equal(prof_disable(fd), -ENOENT);
    }
    close(fd);
    lifecycle_await_no_threads();
    return allocations >= first;
}

TEST(every_failure_gives_an_error_or_a_valid_log)
{
    long first = 1;
    for (int clean_runs = 0; clean_runs < 3; first++) {
        clean_runs = record_with_failures(first, first) ? 0 : clean_runs + 1;
        record_with_failures(first, INT32_MAX);
    }
    print_message("%ld allocations\n", first);
    assert_true(first > 30 && sampled_seconds > 0);
    assert_int_equal(count_entries("/proc/self/task"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failure_gives_an_error_or_a_valid_log)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
