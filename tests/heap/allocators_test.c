/* prof record --heap in front of real allocators. With an interval of one byte every block of some
 * size is sampled, so the sums are exact. */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#define PROGRAMS TEST_BINARY_DIR "/heap/"
#define RECORD PROF_PROGRAM " record --heap-interval 1 -- "

static long own_amount(const char *metric, const char *function)
{
    return atol(run_ok(PROF_PROGRAM " export -f folded --metric %s | "
                                    "awk '/;%s [0-9]+$/ {sum += $NF} END {print sum + 0}'",
                       metric, function));
}

static void every_form_counts_once(void **state)
{
    const char *library = *state;
    if (run("LD_PRELOAD=%s env true", library)->err[0]) {
        skip_because("%s is missing", library);
    }
    /* Built as C, mimalloc ends the program where it should throw. */
    const char *argument = strstr(library, "mimalloc") ? "never-throw" : "";
    long kept = atol(run_ok("LD_PRELOAD=%s " RECORD PROGRAMS "heap-forms %s", library, argument));
    assert_true(kept > 0);
    assert_string_equal(run(PROF_PROGRAM " report --metric live")->err, "");
    assert_int_equal(own_amount("live", "keep_all"), kept);
    assert_int_equal(own_amount("allocated", "keep_all"), kept + 200);
    assert_int_equal(own_amount("allocations", "keep_all"), 19);
    assert_int_equal(own_amount("allocated", "free_all"), 14 * 4096);
    assert_int_equal(own_amount("live", "free_all"), 0);
    assert_int_equal(own_amount("live", "in_child"), 4096);
}

TEST(a_plugin_with_a_runtime_of_its_own_is_sampled_and_named_after_it_has_gone)
{
    run_ok(RECORD PROGRAMS "heap-plugin_host " PROGRAMS "libheap-plugin.so");
    assert_int_equal(own_amount("live", "run_plugin"), 5000);
    assert_int_equal(own_amount("allocated", "run_plugin"), 12000);
}

TEST(an_allocator_that_comes_first_is_named_and_causes_no_leak)
{
    run_ok(RECORD PROGRAMS "heap-own_allocator");
    const char *report = run_ok(PROF_PROGRAM " report --metric live");
    assert_contains(report, "Live memory   0 +/- 0");
    assert_contains(report, "no allocation was seen");
    assert_contains(report, "the program's own comes before prof-heap");
}

TEST(memory_that_goes_round_malloc_is_pointed_out)
{
    skip_unless("python3 -c pass");
    run_ok(PROF_PROGRAM " record --heap -- python3 -c 'import mmap, os; some = bytes(1 << 24); "
                        "pages = mmap.mmap(-1, 1 << 27, mmap.MAP_PRIVATE); "
                        "[pages.write(b\"x\" * 4096) for _ in range(1 << 15)]; os._exit(0)'");
    assert_contains(run_ok(PROF_PROGRAM " report --metric peak"), "was resident besides files");
}

TEST(a_program_that_did_not_ask_has_nothing_in_front_of_its_allocator)
{
    assert_lacks(run_ok(PROF_PROGRAM " record -- cat /proc/self/maps"), "prof-heap");
    assert_contains(run(PROF_PROGRAM " report --metric live")->err, "prof record --heap");
    assert_contains(run_ok(PROF_PROGRAM " record --heap -- cat /proc/self/maps"), "prof-heap");
}

#define WITH_ALLOCATOR(name, library)                                                              \
    {                                                                                              \
        name, every_form_counts_once, NULL, NULL, library                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_ALLOCATOR("glibc", ""),
        WITH_ALLOCATOR("jemalloc", "libjemalloc.so.2"),
        WITH_ALLOCATOR("tcmalloc", "libtcmalloc_minimal.so.4"),
        WITH_ALLOCATOR("mimalloc", "libmimalloc.so.2"),
        cmocka_unit_test(a_plugin_with_a_runtime_of_its_own_is_sampled_and_named_after_it_has_gone),
        cmocka_unit_test(an_allocator_that_comes_first_is_named_and_causes_no_leak),
        cmocka_unit_test(memory_that_goes_round_malloc_is_pointed_out),
        cmocka_unit_test(a_program_that_did_not_ask_has_nothing_in_front_of_its_allocator),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
