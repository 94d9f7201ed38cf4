/* Programs that were compiled against a release go on working: each fact in version1.txt holds. */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#define ABI TEST_SOURCE_DIR "/abi"
#define CHECKOUT TEST_SOURCE_DIR "/.."
#define RELEASED TEST_BINARY_DIR "/released_test"
#define WITH_GROWN "LD_LIBRARY_PATH=\"$PWD/grown/build/lib\" "

/* The recorded facts that no longer hold, once a sed script has changed the headers. */
static const char *broken_facts(const char *change)
{
    run_ok("rm -rf include && cp -r " CHECKOUT "/include . && sed -i '%s' include/prof/*", change);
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

TEST(a_released_program_runs_on_libraries_whose_structs_have_all_grown)
{
    run_ok("mkdir grown && cd " CHECKOUT " && cp -r CMakeLists.txt include src \"$OLDPWD/grown\"");
    run_ok(
        "sed -i '/^struct prof_tag {/n; /^struct prof_[a-z_]* {/,/^};/s/^};/uint64_t more[4]; &/' "
        "grown/include/prof/*.h && test $(cat grown/include/prof/*.h | grep -c 'more.4') -ge 15");
    run_ok("cd grown && " CMAKE_PROGRAM " -B build -DCMAKE_BUILD_TYPE=None -DPROF_WITH_PROGRAM=OFF "
           "-DPROF_INSTALL=OFF -DBUILD_TESTING=OFF -DCMAKE_INSTALL_LIBDIR=lib && " CMAKE_PROGRAM
           " --build build -j 2 --target prof prof-reader");
    assert_string_equal(run_ok(WITH_GROWN "ldd " RELEASED " | grep -c grown/build/lib"), "2\n");
    run_ok(WITH_GROWN RELEASED);
}

/* A released static library sends its calls through the table of whichever copy is preloaded. */
TEST(the_table_of_calls_starts_as_it_was_released)
{
    run_ok("sed -nE 's/^(CALL\\([^,]*, |VOID_CALL\\()(\\w+),.*/\\2/p' " CHECKOUT
           "/src/record/*/calls.def | head -n $(wc -l <" ABI "/0.1.0/calls.txt) | "
           "diff " ABI "/0.1.0/calls.txt -");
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
        cmocka_unit_test(a_released_program_runs_on_libraries_whose_structs_have_all_grown),
        cmocka_unit_test(the_table_of_calls_starts_as_it_was_released),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
