/* Building from the source: as part of another project, and with dependencies missing. */
#include "adoption/installed.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#define BUILD CMAKE_PROGRAM " --build %s -j 2"
#define WITH_FEW_MODULES "PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=\"$PWD/modules\" "

static const struct {
    const char *module;
    const char *message;
} optional_modules[] = {
    {"zlib", "Without zlib, this is off: reading gzip logs"},
    {"libzstd", "Without libzstd, this is off: reading zstd logs"},
    {"libdw", "Without libdw and libelf, this is off: source lines"},
    {"ncursesw", "Without ncurses, this is off: the screen of prof top"},
    {"libmicrohttpd", "Without libmicrohttpd, this is off: prof serve"},
};

/* Copies into modules/ the pkg-config files that match a shell pattern, and no others. */
static void offer_modules(const char *pattern)
{
    run_ok("rm -rf modules && mkdir modules && "
           "for dir in $(echo \"$PKG_CONFIG_PATH:$(pkg-config --variable pc_path pkg-config)\" "
           "| tr : ' '); do cp -n \"$dir\"/%s.pc modules 2>/dev/null || true; done",
           pattern);
}

TEST(fetch_content_gives_the_libraries_and_nothing_else)
{
    skip_unless("git --version");
    run_ok(
        "mkdir origin && cd origin && git init -q -b main && "
        "for part in CMakeLists.txt LICENSE include src; do cp -r " CHECKOUT "/$part .; done && "
        "git add . && git -c user.name=test -c user.email= -c commit.gpgsign=false commit -qm all");
    run_ok(CMAKE_PROGRAM " -S " USERS " -B parent -DLIBPROF_URL=\"file://$PWD/origin\" "
                         "-DBUILD_TESTING=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
    run_ok(BUILD, "parent");
    assert_contains(run_ok("parent/shared_user"), "user_work");
    assert_contains(run_ok("parent/static_user"), "user_work");
    assert_contains(run_ok("readelf -d parent/shared_user"), "libprof.so");
    assert_lacks(run_ok("readelf -d parent/static_user"), "libprof");

    assert_contains(run_ok("cd parent && ctest -N"), "Total Tests: 0");
    const char *commands = run_ok("grep 'command.*main_job' parent/compile_commands.json");
    assert_lacks(commands, " -W");
    assert_lacks(commands, " -D");
    assert_lacks(commands, " -O");
    assert_string_equal(
        run("grep -iE 'ncurses|microhttpd|cmocka|sqlite|CMAKE_CXX_COMPILER|^ZLIB_|^LIBUNWIND_' "
            "parent/CMakeCache.txt")
            ->out,
        "");
    run_ok(CMAKE_PROGRAM " --install parent --prefix parent-prefix && test ! -e parent-prefix");
}

TEST(a_plain_build_with_libunwind_alone_gives_a_working_program)
{
    offer_modules("libunwind*");
    const struct command_result *result = run(
        WITH_FEW_MODULES CMAKE_PROGRAM " -S " CHECKOUT " -B plain -DPROF_WITH_LIBIBERTY=OFF "
                                       "-DPROF_CXX_RUNTIME= -DCMAKE_C_FLAGS_RELWITHDEBINFO=-O0");
    assert_contains(result->err, "cmocka is missing");
    assert_int_equal(result->status, 0);
    assert_contains(result->out, "this is off: demangling C++ and Rust names");
    for (size_t i = 0; i < COUNT_OF(optional_modules); i++) {
        assert_contains(result->out, optional_modules[i].message);
    }
    run_ok(BUILD, "plain");
    run_ok(CMAKE_PROGRAM " --install plain --prefix \"$PWD/a prefix\" && mv 'a prefix' moved");
    run_ok("rm -r plain && moved/bin/prof record " BUSY_PROGRAM);
    assert_contains(run_ok("moved/bin/prof report prof.log"), "hot_abrupt_exit");
    assert_contains(run_ok("moved/bin/prof doctor"), "install libdw");

    result = run("gzip <prof.log | moved/bin/prof report -");
    assert_contains(result->err, "gzip, which this libprof was built without");
    assert_int_equal(result->status, 1);
    result = run("moved/bin/prof serve --port 0 .");
    assert_contains(result->err, "libmicrohttpd");
    assert_int_equal(result->status, 1);
}

TEST(each_missing_dependency_turns_off_its_own_feature_alone)
{
    skip_unless("pkg-config --print-errors zlib libzstd libdw libelf ncursesw libmicrohttpd");
    for (size_t missing = 0; missing < COUNT_OF(optional_modules); missing++) {
        offer_modules("*");
        /* Other modules name this one too, which would hide them with it. */
        run_ok("sed -i '/^Requires/d' modules/*.pc && rm modules/cmocka.pc modules/%s.pc",
               optional_modules[missing].module);
        const struct command_result *result =
            run(WITH_FEW_MODULES CMAKE_PROGRAM " -S " CHECKOUT " -B one -U '*PROF_*' -U 'NCURSES*' "
                                               "-U 'MICROHTTPD*' -DBUILD_TESTING=OFF");
        assert_string_equal(result->err, "");
        assert_int_equal(result->status, 0);
        for (size_t i = 0; i < COUNT_OF(optional_modules); i++) {
            if (i == missing) {
                assert_contains(result->out, optional_modules[i].message);
            } else {
                assert_lacks(result->out, optional_modules[i].message);
            }
        }
    }
    assert_string_equal(run("grep -iE 'cmocka|sqlite|CXX_COMPILER' one/CMakeCache.txt")->out, "");
}

TEST(without_libunwind_the_build_says_what_to_install)
{
    offer_modules("zlib");
    const struct command_result *result =
        run(WITH_FEW_MODULES CMAKE_PROGRAM " -S " CHECKOUT " -B none");
    assert_contains(result->err, "libunwind-dev");
    assert_int_equal(result->status, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fetch_content_gives_the_libraries_and_nothing_else),
        cmocka_unit_test(a_plain_build_with_libunwind_alone_gives_a_working_program),
        cmocka_unit_test(each_missing_dependency_turns_off_its_own_feature_alone),
        cmocka_unit_test(without_libunwind_the_build_says_what_to_install),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
