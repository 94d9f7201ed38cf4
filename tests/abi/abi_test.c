/* Programs that were compiled against a release go on working: each fact in version1.txt holds. */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#define ABI TEST_SOURCE_DIR "/abi"

/* The recorded facts that no longer hold, once a sed script has changed the headers. */
static const char *broken_facts(const char *change)
{
    run_ok("rm -rf include && cp -r " TEST_SOURCE_DIR "/../include . && sed -i '%s' include/prof/*",
           change);
    run_ok(ABI "/describe include " LIBRARIES " >facts");
    return run_ok("grep -vxFf facts " ABI "/version1.txt || test $? = 1");
}

TEST(every_recorded_fact_still_holds)
{
    const char *broken = broken_facts("");
    if (*broken) {
        fail_msg("released programs rely on these:\n%s", broken);
    }
}

TEST(incompatible_changes_are_caught)
{
    const char *broken = broken_facts("s/^    uint32_t max_depth;/uint32_t inserted; &/;"
                                      "s/PROF_WALL = 1 << 0/PROF_WALL = 4/;"
                                      "s/^int prof_disable(int/int prof_disable(long/;"
                                      "s/^    const char .value;/& int more;/");
    assert_contains(broken, "field prof_options.max_depth");
    assert_contains(broken, "constant PROF_WALL");
    assert_contains(broken, "function prof_disable");
    assert_contains(broken, "size prof_tag");
}

TEST(growth_is_allowed)
{
    assert_string_equal(broken_facts("s/^    uint64_t unwind_size;/& uint64_t more;/;"
                                     "s/PROF_WALL = 1 << 0,/& PROF_MORE = 1 << 20,/"),
                        "");
    run_ok("grep -q 'field prof_jit_code.more' facts && grep -q 'constant PROF_MORE' facts");
}

int main(void)
{
    if (run("gcc --version && gdb -nx -batch -ex 'python pass'")->status != 0) {
        exit_skipped("this needs gcc, and gdb with Python");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_recorded_fact_still_holds),
        cmocka_unit_test(incompatible_changes_are_caught),
        cmocka_unit_test(growth_is_allowed),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
