/* Real programs, built in the ways that split, fold or hide their functions. */
#include "support/command.h"
#include "support/log_builder.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>
#include <unistd.h>

#define PROGRAMS TEST_SOURCE_DIR "/names/programs/"
#define FLAGS " -O2 -Wl,--build-id "

/* The tests that bear on recording run once in each way, which is their state. */
static void record_as(const char *user, void **state, const char *command)
{
    const char *way = *state ? *state : "";
    const struct command_result *result =
        run("rm -f prof.log && %s bin/prof record -q %s -- %s", user, way, command);
    if (way[0] && result->status != 0 && strstr(result->err, "perf events")) {
        skip_because("perf events are refused here");
    }
    assert_int_equal(result->status, 0);
    measure("prof.log");
}

static void record(void **state, const char *command)
{
    record_as(without_privilege(), state, command);
}

static void a_cold_part_counts_as_its_function(void **state)
{
    run_ok("gcc -g -freorder-blocks-and-partition" FLAGS PROGRAMS "cold_part.c -o a");
    assert_contains(run_ok("nm a"), "work.cold");
    record(state, "./a");
    assert_string_equal(run_ok("bin/prof report | grep -o 'work.*'"), "work  a\n");
    assert_string_equal(run_ok("bin/prof report --inlines | grep -o 'work.*'"), "work  a\n");
    assert_string_equal(run_ok("bin/prof annotate work | grep -c '%%.*%%.*BURN'"), "2\n");
    assert_string_equal(run_ok("bin/prof annotate --asm work | grep -o 'instruction.*' | sort"),
                        "instruction\ninstruction in work.cold\n");
}

static void folded_functions_go_by_both_names(void **state)
{
    run_ok("clang -ffunction-sections -fuse-ld=lld -Wl,--icf=all" FLAGS PROGRAMS "twins.c -o a");
    record(state, "./a");
    assert_contains(run_ok("bin/prof report --callers really_called"),
                    "  never_called (or really_called)  a\n");

    run_ok("objcopy --only-keep-debug a a.debug && strip a");
    record(state, "./a");
    assert_contains(run_ok("bin/prof report --callers really_called"), "never_called");
    assert_lacks(run_ok("bin/prof info"), "no names in a (");
    run_ok("rm a.debug");
    assert_contains(run_ok("bin/prof report"), "functions have no names in a (");
}

static void build_library(const char *compiler_and_flags)
{
    run_ok("cc -D_GNU_SOURCE" FLAGS PROGRAMS "loads_library.c -o a -ldl && "
           "%s -O2 -fPIC -c " PROGRAMS "library.c && "
           "%s -shared" FLAGS "library.o -o library.so",
           compiler_and_flags, compiler_and_flags);
}

static void a_library_that_is_gone_gets_a_note_whose_remedies_work(void **state)
{
    skip_unless("! grep -qs '[2-3]' /proc/sys/kernel/yama/ptrace_scope");
    build_library("cc");
    record(state, "./a unlinked");
    /* From outside, the file may have been opened in time. */
    if (!*state || seconds_in("*;hidden_work") == 0) {
        assert_contains(run_ok("bin/prof info"),
                        "only exported functions can have names in copy.so");
    }
    run_ok("mkdir -p copies && cp library.so copies/copy.so");
    assert_contains(run_ok("bin/prof report --debug-dir copies"), "  hidden_work  copy.so\n");

    record(state, "./a closed-memfd");
    if (!*state || seconds_in("*;hidden_work") == 0) {
        assert_contains(run_ok("bin/prof info"), "can have names in memfd:plugin");
    }
}

static void a_memfd_that_stays_open_has_all_its_names(void **state)
{
    build_library("cc");
    record(state, "./a open-memfd");
    assert_contains(run_ok("bin/prof report"), "  hidden_work  memfd:plugin\n");
}

static void root_names_a_library_that_is_gone(void **state)
{
    if (getuid() != 0) {
        skip_because("only root can show this");
    }
    skip_unless("head -c1 /proc/$$/map_files/$(ls /proc/$$/map_files | head -1)");
    build_library("cc");
    record_as("", state, "./a unlinked");
    assert_has_stack("*;main;entry;hidden_work");
    record_as("", state, "./a closed-memfd");
    assert_has_stack("*;main;entry;hidden_work");
}

static void code_with_no_unwind_data_is_blamed(void **state)
{
    build_library("cc -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer");
    record(state, "./a kept");
    const char *report = run_ok("bin/prof report");
    /* On aarch64, such code is followed to its return. */
    if (seconds_in("\\[truncated];*hidden_work") > 0.01) {
        assert_contains(report, "in code with no unwind data");
        assert_contains(report, "stacks end early in library.so");
    } else {
        assert_has_stack("*;main;entry;hidden_work");
    }
}

static void broken_unwind_data_is_blamed(void **state)
{
    build_library("cc -DBREAKS_UNWIND_DATA");
    record(state, "./a kept");
    const char *report = run_ok("bin/prof report");
    assert_contains(report, "stacks end early in library.so");
    assert_contains(report, "whose unwind data is broken");
    assert_string_equal(run_ok("bin/prof report | grep -c hidden_work"), "1\n");
}

/* Newer versions of elfutils can read these. */
static void assert_lines_or_cause(const char *cause)
{
    const struct command_result *result = run("bin/prof report --lines");
    if (strstr(result->out, "inlined_work  library.c:")) {
        assert_lacks(result->err, "library");
        return;
    }
    assert_contains(result->err, cause);
    assert_lacks(result->err, "with -g,");
    assert_contains(run("bin/prof annotate inlined_work")->err, cause);
}

static void debug_information_that_cannot_be_read_is_explained(void **state)
{
    build_library("cc -g");
    record(state, "./a kept");
    run_ok("objcopy --compress-debug-sections=zstd library.so");
    assert_lines_or_cause("compressed with zstd");
    run_ok("objcopy --compress-debug-sections=zlib library.so");
    assert_contains(run_ok("bin/prof report --lines"), "inlined_work  library.c:");

    build_library("clang -g -gsplit-dwarf");
    record(state, "./a kept");
    assert_contains(run_ok("bin/prof report --lines"), "inlined_work  library.c:");
    run_ok("llvm-dwp -e library.so -o library.so.dwp && rm library.dwo");
    assert_lines_or_cause("cannot read them from");
    run_ok("rm library.so.dwp");
    assert_contains(run("bin/prof report --lines")->err, "library.dwo is missing");
}

TEST(rust_names_are_those_of_the_toolchain)
{
    if (!HAS_LIBIBERTY) {
        skip_because("this needs libiberty");
    }
    run_ok("rustc --edition 2021 " PROGRAMS "odd_names.rs -o legacy && "
           "rustc --edition 2021 -C symbol-mangling-version=v0 " PROGRAMS "odd_names.rs -o v0 && "
           "RUSTC_BOOTSTRAP=1 rustc " PROGRAMS "demangle.rs");
    run_ok("nm legacy v0 | sed -En 's/.* [tT] (_R[^.]*|_ZN.*17h.{16}E)$/\\1/p' | sort -u >symbols");
    assert_contains(run_ok("./demangle <symbols | tee expected"), "odd_names::größe\n");
    char *symbols = read_file("symbols", NULL);
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    for (char *rest = symbols; *rest;) {
        test_sample(recording, strsep(&rest, "\n"), 1000);
    }
    test_recording_end(recording);
    test_log_save(&log, "rust.log");
    free(symbols);
    assert_string_equal(
        run("bin/prof dump rust.log | sed -n 's/^    \\(.*\\)  app+.*/\\1/p' | diff expected -")
            ->out,
        "");
}

static int set_up(void **state)
{
    int result = scratch_enter(state);
    copy_programs_here();
    return result;
}

static char outside[] = "--outside";

#define FROM_OUTSIDE(test) ((struct CMUnitTest){#test " from outside", test, NULL, NULL, outside})
#define IN_BOTH_WAYS(test) cmocka_unit_test(test), FROM_OUTSIDE(test)

int main(void)
{
    unsetenv("DEBUGINFOD_URLS");
    if (!HAS_LIBDW) {
        exit_skipped("this needs libdw");
    }
    const struct CMUnitTest tests[] = {
        IN_BOTH_WAYS(a_cold_part_counts_as_its_function),
        IN_BOTH_WAYS(folded_functions_go_by_both_names),
        IN_BOTH_WAYS(a_library_that_is_gone_gets_a_note_whose_remedies_work),
        IN_BOTH_WAYS(a_memfd_that_stays_open_has_all_its_names),
        IN_BOTH_WAYS(root_names_a_library_that_is_gone),
        IN_BOTH_WAYS(code_with_no_unwind_data_is_blamed),
        IN_BOTH_WAYS(broken_unwind_data_is_blamed),
        cmocka_unit_test(debug_information_that_cannot_be_read_is_explained),
        cmocka_unit_test(rust_names_are_those_of_the_toolchain),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
