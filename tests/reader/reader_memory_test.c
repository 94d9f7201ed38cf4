/* Each allocation of the reader fails in turn. The linker sends them here. */
#include "support/test.h"

#include <prof/reader.h>

#include <errno.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);

static long allocations_left = -1;

static bool must_fail(void)
{
    return allocations_left-- == 0;
}

void *__wrap_malloc(size_t size)
{
    return must_fail() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size)
{
    return must_fail() ? NULL : __real_realloc(block, size);
}

/* Arenas take memory in blocks, which would hide most of the places that can fail. */
struct arena;
void *__real_arena_alloc(struct arena *arena, size_t size);

void *__wrap_arena_alloc(struct arena *arena, size_t size)
{
    return must_fail() ? NULL : __real_arena_alloc(arena, size);
}

static int read_all_views(const char *group_by)
{
    prof_reader *reader;
    prof_profile *profile = NULL;
    int error = prof_reader_open(TEST_SOURCE_DIR "/golden/version1.log", PROF_READ_WAITS, &reader);
    if (error == 0) {
        error = prof_reader_filter(reader, PROF_FILTER_PROCESS, "app");
    }
    if (error == 0) {
        error = prof_profile_load(reader, group_by, &profile);
    }
    for (int view = PROF_VIEW_FLAT; error == 0 && view <= PROF_VIEW_INVERTED; view++) {
        const struct prof_node *root;
        error = prof_profile_view(profile, (enum prof_view)view, &root);
        assert_true(error < 0 || root->total_ns == 33500000);
    }
    prof_profile_free(profile);
    prof_reader_close(reader);
    return error;
}

TEST(every_failed_allocation_is_an_error_that_says_so)
{
    static const char *const groupings[] = {"region", "thread", "time:10ms"};
    for (size_t i = 0; i < COUNT_OF(groupings); i++) {
        long failures = 0;
        for (;; failures++) {
            allocations_left = failures;
            int error = read_all_views(groupings[i]);
            bool has_failed = allocations_left < 0;
            allocations_left = -1;
            assert_int_equal(error, has_failed ? -ENOMEM : 0);
            if (!has_failed) {
                break;
            }
            assert_string_equal(prof_reader_last_error(), "out of memory");
        }
        assert_true(failures > 200);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failed_allocation_is_an_error_that_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
