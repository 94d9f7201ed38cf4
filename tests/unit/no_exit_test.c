/* Only cli/ decides when the program ends, so that nothing that a request meets can end a server.
 */
#include "base/pool.h"
#include "support/command.h"
#include "support/test.h"

TEST(nothing_below_cli_can_end_the_process)
{
    static const char *const endings[] = {" exit\n",       " _exit\n", " _Exit\n",
                                          " quick_exit\n", " abort\n", " err\n",
                                          " errx\n",       " error\n", " pthread_exit\n"};
    const char *needed = run_ok("xargs -d '\\n' <" TEST_BINARY_DIR "/objects_below_cli nm -uA");
    assert_contains(needed, " pool_alloc\n");
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *found = strstr(needed, endings[i]);
        if (found) {
            const char *line = memrchr(needed, '\n', (size_t)(found - needed));
            fail_msg("%.*s%s", (int)(found - (line ? line : needed)), line ? line : needed,
                     endings[i]);
        }
    }
}

static char steps[8];

static void note_step(void *step)
{
    *strchr(steps, '\0') = *(const char *)step;
}

static void ask_for(void *count)
{
    pool_defer(note_step, "a");
    pool_free(pool_defer(note_step, "b"));
    size_t capacity = 0;
    int *numbers = pool_reserve(NULL, &capacity, 1, sizeof *numbers);
    numbers[0] = 7;
    pool_defer(note_step, "c");
    numbers = pool_reserve(numbers, &capacity, *(size_t *)count, sizeof *numbers);
    note_step(numbers[0] == 7 && numbers[capacity - 1] == 0 ? "+" : "-");
}

TEST(work_that_runs_out_of_memory_is_abandoned_and_cleaned_up)
{
    assert_false(pool_run(ask_for, &(size_t){SIZE_MAX / 4}));
    assert_string_equal(steps, "bca");
    assert_true(pool_run(ask_for, &(size_t){100000}));
    assert_string_equal(steps, "bcab+ca");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_below_cli_can_end_the_process),
        cmocka_unit_test(work_that_runs_out_of_memory_is_abandoned_and_cleaned_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
