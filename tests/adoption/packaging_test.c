/* An installed tree, moved to an awkward place, as other projects use it. */
#include "adoption/installed.h"
#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"

#define PKG_CONFIG "PKG_CONFIG_PATH=" LIB "/pkgconfig pkg-config"
#define STRICT " -O2 -Wall -Wextra -Wpedantic -Werror "

TEST(the_program_works_wherever_it_is)
{
    run_ok("cp -a prefix 'with space' && 'with space'/bin/prof record " TEST_BINARY_DIR
           "/hosts/programs/abrupt_exit 0.1");
    assert_contains(run_ok("prefix/bin/prof report prof.log"), "hot_abrupt_exit");
}

TEST(pkg_config_serves_c99_and_cxx11)
{
    const char *compilers[] = {"cc -std=c99", "c++ -std=c++11 -x c++"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        run_ok("%s" STRICT USERS "/main_job.c -o user $(" PKG_CONFIG
               " --cflags --libs prof prof-reader)",
               compilers[i]);
        assert_contains(run_ok("LD_LIBRARY_PATH=" LIB " ./user"), "user_work");
    }
}

TEST(pkg_config_serves_static_linking)
{
    run_ok("cc" STRICT USERS "/main_job.c -o user " LIB "/libprof.a " LIB "/libprof-reader.a "
           "-Wl,--as-needed $(" PKG_CONFIG " --static --cflags --libs prof prof-reader)");
    assert_contains(run_ok("./user"), "user_work");
}

TEST(cmake_finds_both_kinds)
{
    run_ok(CMAKE_PROGRAM " -S " USERS
                         " -B user-build -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" && " CMAKE_PROGRAM
                         " --build user-build");
    assert_contains(run_ok("user-build/shared_user"), "user_work");
    assert_contains(run_ok("user-build/static_user"), "user_work");
}

TEST(the_library_brings_nothing_else_into_a_host)
{
    assert_lacks(run_ok("readelf -d " LIB "/libprof.so | grep NEEDED"), "libunwind");
    assert_string_equal(run("nm -D --defined-only " LIB "/libprof.so " LIB "/libprof-reader.so "
                            "| grep ' [TDBR] ' | grep -v ' prof_'")
                            ->out,
                        "");
    assert_string_equal(run("nm -g --defined-only " LIB "/libprof.a " LIB "/libprof-reader.a "
                            "| grep ' [TDBR] ' | grep -v ' prof_'")
                            ->out,
                        "");
}

static void assert_one_state(const char *log)
{
    assert_int_equal(measure(log)->summary.warnings, 0);
    assert_has_no_stack("*while_paused*");
    measure_only(log, PROF_FILTER_REGION, "from the plugin");
    assert_has_stack("*after_unloading*");
}

TEST(copies_share_one_state_and_survive_dlclose)
{
    const char *plugin = "cc -shared -fPIC -Iprefix/include " USERS "/plugin.c";
    run_ok("cc -O1 -o host " USERS "/plugin_host.c -ldl");
    run_ok("%s -o static.so " LIB "/libprof.a -Wl,--exclude-libs,ALL -pthread -ldl", plugin);
    run_ok("%s -o shared.so -L" LIB " -lprof -Wl,-rpath,\"$PWD/" LIB "\"", plugin);
    run_ok("./host ./static.so ./shared.so");
    assert_one_state("plugin.log");
    run_ok("./host ./shared.so ./static.so");
    assert_one_state("plugin.log");
    run_ok("prefix/bin/prof record ./host ./static.so");
    assert_one_state("plugin.log");
    assert_one_state("prof.log");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_works_wherever_it_is),
        cmocka_unit_test(pkg_config_serves_c99_and_cxx11),
        cmocka_unit_test(pkg_config_serves_static_linking),
        cmocka_unit_test(cmake_finds_both_kinds),
        cmocka_unit_test(the_library_brings_nothing_else_into_a_host),
        cmocka_unit_test(copies_share_one_state_and_survive_dlclose),
    };
    return cmocka_run_group_tests(tests, install_and_move, scratch_leave);
}
