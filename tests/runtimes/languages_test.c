/* The rows of the table in docs/runtimes.md, on the real compilers and runtimes, and the kinds of
 * unwind data. Node, Lua and Python's own frames have tests of their own. */
#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#define PROGRAMS TEST_SOURCE_DIR "/runtimes/programs/"
#define RECORD PROF_PROGRAM " record -q "
#define WHOLE "[![]*" /* the start of a stack that is not [truncated] */
#define COMPILED "-Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Work::hot"

static void require_x86_64(const char *tool)
{
    char probe[128];
    snprintf(probe, sizeof probe, "command -v %s && test $(uname -m) = x86_64", tool);
    skip_unless(probe);
}

/* Of the time in the stacks that match the second pattern. */
static void assert_share(const char *part, const char *whole, double least)
{
    assert_has_stack(part);
    assert_between(seconds_in(part) / seconds_in(whole), least, 1.001);
}

TEST(c_and_cpp_need_no_frame_pointers)
{
    run_ok("c++ -O2 -fomit-frame-pointer " PROGRAMS "work.cpp -o work && " RECORD "./work");
    measure("prof.log");
    assert_share("_start;*;main;shapes::polygon<4>::measure*", "*measure*", 0.999);
}

TEST(rust_has_demangled_names)
{
    run_ok("rustc -O " PROGRAMS "work.rs -o work && " RECORD "./work");
    measure("prof.log");
    assert_share("_start;*;work::main*;work::hot*", "*hot*", 0.999);
}

TEST(go_with_c_has_whole_stacks_both_ways)
{
    require_x86_64("go");
    run_ok("GOCACHE=${GOCACHE:-$PWD/cache} go build " PROGRAMS "with_c.go && " RECORD "./with_c");
    assert_contains(measure("prof.log")->notes, "Go exits without telling");
    assert_share("runtime.goexit*;main.main;main.useC;*;runtime.asmcgocall*;hot_in_c*",
                 WHOLE ";hot_in_c*", 0.999);
    assert_share(WHOLE ";hot_in_c*", "*;hot_in_c*", 0.5);
    assert_share("runtime.goexit*;main.main;*call_back*;*calledBack;main.hotInGo*",
                 WHOLE "calledBack*hotInGo*", 0.999);
    assert_has_stack("runtime.goexit*;main.main;main.hotInGo");

    /* A signal that was held back arrives where these start. */
    char *leaves = strdup(run_ok(PROF_PROGRAM " dump prof.log | grep -A1 ^sample"));
    static const char *const functions[] = {"asyncPreempt", "cgoSigtramp"};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        char start[64];
        snprintf(
            start, sizeof start, "with_c+0x%lx\n",
            strtoul(run_ok("nm with_c | grep -E 'runtime.%s(.abi0)?$'", functions[i]), NULL, 16));
        assert_lacks(leaves, start);
    }
    free(leaves);

    /* To us, a table that cannot be found is like one of an unknown version. */
    run_ok("objcopy --rename-section .gopclntab=.other with_c later && " RECORD "./later");
    assert_contains(run_ok(PROF_PROGRAM " info prof.log"), "%), whose version of Go has tables");
}

/* The options keep the work in the interpreter, and in compiled code whose callers are inlined. */
TEST(java_has_names_and_whole_stacks_at_every_tier)
{
    require_x86_64("javac");
    run_ok("javac -J-XX:TieredStopAtLevel=1 -d . " PROGRAMS "Work.java");
    static const char *const options[] = {"-Xint", COMPILED};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        double seconds = strtod(run_ok(RECORD "java -XX:-UsePerfData %s Work", options[i]), NULL);
        measure("prof.log");
        const char *stack = WHOLE ";JavaMain;*;call_stub;Work.main;Work.outer;Work.inner;Work.hot*";
        assert_share(stack, "*Work.hot*", 0.9);
        assert_between(seconds_in(stack), seconds / 2, 1e9);
    }
}

TEST(an_unknown_jvm_gets_a_note_whose_remedy_gives_names)
{
    require_x86_64("javac");
    run_ok("cc -D_GNU_SOURCE -shared -fPIC " PROGRAMS "later_jvm.c -o later.so -ldl && javac "
           "-J-XX:TieredStopAtLevel=1 -d . " PROGRAMS "Work.java");
    const char *remedy = "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
                         "-XX:+DumpPerfMapAtExit";
    run_ok(RECORD "java -agentpath:$PWD/later.so -XX:-UsePerfData %s " COMPILED " Work", remedy);
    unsigned pid = prof_reader_recording(measure("prof.log")->reader, 0)->pid;
    run_ok("mv /tmp/perf-%u.map .", pid);
    assert_contains(run_ok(PROF_PROGRAM " info prof.log"), remedy);
    assert_has_stack("*[[]unknown]");
    assert_contains(
        run_ok(PROF_PROGRAM " export --format folded --perf-map perf-%u.map prof.log", pid),
        "Work.outer();void Work.hot()");
}

TEST(pythons_perf_trampolines_neither_end_stacks_nor_double_frames)
{
    char python[64];
    sscanf(run("for each in python3 python3.12 python3.13 python3.14 python3.15; do $each -c "
               "'import sys; sys.activate_stack_trampoline' && break; each=none; done; echo $each")
               ->out,
           "%63s", python);
    if (strcmp(python, "none") == 0) {
        skip_because("no Python here has -X perf");
    }
    run_ok("rm /tmp/perf-$(" RECORD "%s -X perf " PROGRAMS "work.py).map", python);
    measure("prof.log");
    /* Python unmaps its trampolines as it ends, which cuts the last few stacks. */
    assert_share("_start;*;<module>;*;top;*;middle;*;leaf*", WHOLE ";leaf*", 0.999);
    assert_share(WHOLE ";leaf*", "*;leaf*", 0.5);
    assert_has_no_stack("*py::leaf*");
    run_ok("rm /tmp/perf-$(" RECORD "--no-python %s -X perf " PROGRAMS "work.py).map", python);
    measure("prof.log");
    assert_share("_start;*;py::<module>*;py::top*;py::middle*;py::leaf*", "*py::leaf*", 0.9);
}

static const char *record_switcher(const char *compiler, const char *options)
{
    require_x86_64(compiler);
    run_ok("%s -O1 -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables "
           "%s " PROGRAMS "switcher.c -o switcher && " RECORD "--hz 1000 ./switcher",
           compiler, options);
    measure("prof.log");
    return run_ok(PROF_PROGRAM " info prof.log");
}

/* The two compilers write different versions of it. */
TEST(debug_frame_serves_as_unwind_data)
{
    assert_lacks(record_switcher("gcc", "-g"), "stacks end");
    assert_share("_start;*;main;switcher;hot*", "*hot*", 0.999);
    assert_lacks(record_switcher("clang", "-g"), "stacks end");
    assert_share("_start;*;main;switcher;hot*", "*hot*", 0.999);
}

TEST(where_stacks_end_a_note_has_the_module_and_the_remedy)
{
    const char *summary = record_switcher("gcc", "");
    assert_contains(summary, "stacks end early in switcher (");
    assert_contains(summary, "no unwind data; compile it with -fasynchronous-unwind-tables");
    assert_share("?truncated?;switcher;hot*", "*hot*", 0.999);
    assert_contains(record_switcher("gcc", "-g -gz"), "%), whose unwind data is in a compressed");
}

TEST(a_static_host_has_whole_stacks)
{
    run_ok("cc -O1 -static -I" TEST_SOURCE_DIR "/../include " PROGRAMS
           "linked_host.c " STATIC_LIBRARY " -pthread -ldl -o host && ./host");
    measure("prof.log");
    assert_share("_start;*;main;hot*", "*hot*", 0.999);
    assert_has_no_stack("*hot*[[]unknown]*");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_and_cpp_need_no_frame_pointers),
        cmocka_unit_test(rust_has_demangled_names),
        cmocka_unit_test(go_with_c_has_whole_stacks_both_ways),
        cmocka_unit_test(java_has_names_and_whole_stacks_at_every_tier),
        cmocka_unit_test(an_unknown_jvm_gets_a_note_whose_remedy_gives_names),
        cmocka_unit_test(pythons_perf_trampolines_neither_end_stacks_nor_double_frames),
        cmocka_unit_test(debug_frame_serves_as_unwind_data),
        cmocka_unit_test(where_stacks_end_a_note_has_the_module_and_the_remedy),
        cmocka_unit_test(a_static_host_has_whole_stacks),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
