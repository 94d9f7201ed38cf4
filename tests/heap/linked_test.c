/* A program that links prof-heap. */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <fcntl.h>
#include <prof/prof.h>

static void *volatile kept;

__attribute__((noinline)) static void keep_block(void)
{
    prof_label_set("owner", "test");
    kept = malloc(12345);
    prof_label_set("owner", NULL);
}

static int begin_recording(void **state)
{
    int result = scratch_enter(state);
    struct prof_options options = {sizeof options, PROF_HEAP, .heap_interval = 1};
    int fd = open("prof.log", O_WRONLY | O_CREAT, 0600);
    return result ? result : prof_enable(fd, &options);
}

TEST(malloc_is_sampled_with_its_caller_as_the_leaf)
{
    keep_block();
    assert_int_equal(prof_flush(), 0);
    assert_contains(run_ok(PROF_PROGRAM " export -f folded --metric live --label owner=test"),
                    ";keep_block 12345\n");
    free(kept);
    assert_int_equal(prof_flush(), 0);
    assert_string_equal(run_ok(PROF_PROGRAM " export -f folded --metric live --label owner"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malloc_is_sampled_with_its_caller_as_the_leaf),
    };
    return cmocka_run_group_tests(tests, begin_recording, scratch_leave);
}
