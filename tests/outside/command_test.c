/* prof record --outside, and the commands that go that way by themselves. */
#include "stage.h"

#include <math.h>

#define RUNTIME_PROGRAMS TEST_SOURCE_DIR "/runtimes/programs/"
#define SOURCES TEST_SOURCE_DIR "/outside/"
#define COMPILE " -O1 -fno-inline -D_GNU_SOURCE -pthread " SOURCES "target.c "

static const struct command_result *record(const char *arguments)
{
    return run("%s bin/prof record %s", without_privilege(), arguments);
}

TEST(streams_environment_and_status_are_the_commands_own)
{
    const struct command_result *result =
        run("echo in | bin/prof record --outside sh -c 'cat; echo err >&2; exit 7'");
    assert_string_equal(result->out, "in\n");
    assert_string_equal(result->err, "err\n");
    assert_int_equal(result->status, 7);

    static const char looks[] =
        "sh -c 'env; ulimit -n; ls /proc/$$/fd; exec grep ^Sig[BI] /proc/self/status'";
    char *alone = strdup(run_ok("ulimit -Sn 200; trap '' USR1; %s 7<&0", looks));
    assert_string_equal(
        run_ok("ulimit -Sn 200; trap '' USR1; bin/prof record --outside %s 7<&0", looks), alone);
    free(alone);

    run_ok("LISTEN_PID=$$ exec bin/prof record --outside sh -c 'test $LISTEN_PID = $$'");

    result = run("(bin/prof record --outside -o - echo out; echo $? >&2) | bin/prof info -");
    assert_string_equal(result->err, "out\n0\n");
    assert_contains(result->out, "(from outside)");
}

TEST(a_pipe_ends_when_the_command_closes_it)
{
    run_ok("timeout 60 sh -c \"bin/prof record --outside sh -c 'exec >&-; ./target await' | "
           "(cat; touch go)\"");
}

static double seconds_of_target_in(const char *command)
{
    run_ok("%s bin/prof record --outside %s", without_privilege(), command);
    return measure_only("prof.log", PROF_FILTER_PROCESS, "target")->seconds;
}

/* A shell's child is not the thread that was attached to, and the last is gone before its exec is
 * heard of. The first program lacks as much as prof was late by, so a run may have to be repeated.
 */
TEST(time_in_the_kernel_stays_with_the_program_that_spent_it)
{
    static const char *const commands[] = {
        "./target calls 200 exec ./second calls 100",
        "sh -c './target calls 200 exec ./second calls 100; true'",
        "sh -c './target calls 200 exec ./second; true'",
    };
    run_ok("cp target second");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        eventually(fabs(seconds_of_target_in(commands[i]) - 0.2) < 0.05);
    }
}

TEST(a_builds_time_goes_to_its_compilers)
{
    run_ok("cp " SOURCES "target.c . && printf '.PHONY: all\\nall: 1.o 2.o 3.o\\n%%%%.o:\\n\\t"
           "cc -O2 -D_GNU_SOURCE -c target.c -o $@\\n' >Makefile");
    const struct command_result *result = record("--outside make -s -j2");
    assert_string_equal(result->err, "");
    double charged = result->cpu_seconds;
    const struct measured *log = measure("prof.log");
    double seconds = log->seconds;
    assert_between(seconds / charged, 0.7, 1.25); /* prof's own time is charged too */
    assert_between(log->totals.truncated_ns, 0, 0.05 * (double)log->totals.cpu_ns);
    log = measure_only("prof.log", PROF_FILTER_PROCESS, "cc1");
    assert_int_equal(log->summary.recordings, 3);
    assert_between(log->seconds / seconds, 0.7, 1.001);
}

TEST(a_static_command_goes_this_way_by_itself)
{
    run_ok("cc -static" COMPILE "-o static 2>&1");
    const struct command_result *result = record("./static work 100 threads 0 deep 100");
    assert_string_equal(result->err,
                        "prof: ./static is statically linked, so it is sampled from outside\n");
    const struct measured *log = measure("prof.log");
    assert_between(seconds_in(WHOLE_HOT_STACK) / log->seconds, 0.8, 1.001);

    assert_contains(record("--wall ./static")->err,
                    "it runs unrecorded. It cannot be sampled from outside either: --wall needs");
    assert_contains(run(WITHOUT_PERF "bin/prof record ./static")->err, "either: perf events are");
}

TEST(so_does_one_on_musl)
{
    skip_unless("command -v musl-gcc");
    run_ok("musl-gcc" COMPILE "-o musl");
    assert_contains(record("./musl work 100")->err, "such as musl, so it is sampled from outside");
    double seconds = measure("prof.log")->seconds;
    assert_between(seconds_in("*main;*hot_caller;hot_leaf") / seconds, 0.8, 1.001);
}

TEST(stripped_go_has_names_and_whole_stacks_however_it_is_linked)
{
    skip_unless("command -v go");
    run_ok("cp " SOURCES "target.go . && "
           "printf 'package main\\nimport _ \"runtime/cgo\"\\n' >cgo.go");
    static const char *const builds[] = {
        "-ldflags='-s -w' target.go",
        "-buildmode=pie -ldflags='-s -w' target.go",
        "-buildmode=pie -ldflags='-s -w -linkmode=external' target.go cgo.go",
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        run_ok("GOCACHE=${GOCACHE:-$PWD/cache} go build -o in-go %s", builds[i]);
        assert_int_equal(record("--outside ./in-go")->status, 7);
        double seconds = (double)measure("prof.log")->totals.cpu_ns / 1e9;
        assert_between(seconds_in("runtime.goexit;*main.hotCaller;main.hotLeaf") / seconds, 0.85,
                       1.001);
    }
}

/* Nearly all are whole; the bound leaves room for chance. */
static void assert_mostly_whole(void)
{
    const struct measured *log = measure("prof.log");
    assert_between(log->totals.truncated_ns, 0, 0.04 * (double)log->totals.cpu_ns);
}

TEST(stacks_lead_through_musl_which_has_no_unwind_data)
{
    skip_unless("command -v musl-gcc");
    run_ok("musl-gcc -O2 -static " RUNTIME_PROGRAMS "library_work.c -o sorter");
    assert_int_equal(record("--hz 2000 ./sorter")->status, 0);
    assert_mostly_whole();
    assert_has_stack("*;main;work;sort_words;*qsort*;compare_words;strtol*");
    assert_has_stack("*;start;work;sort_words;*qsort*;compare_words;strtol*");
    assert_between(seconds_in("*;work;sort_words;*qsort*;compare_words*") /
                       seconds_in("[![]*;compare_words*"),
                   0.999, 1.001);
}

TEST(stacks_lead_from_gos_system_stack_to_the_goroutine)
{
    skip_unless("command -v go && test $(uname -m) = x86_64");
    run_ok("GOCACHE=${GOCACHE:-$PWD/cache} go build -ldflags=-s " RUNTIME_PROGRAMS "garbage.go");
    assert_int_equal(record("--hz 2000 ./garbage")->status, 0);
    assert_mostly_whole();
    assert_has_stack("runtime.goexit;*runtime.gcBgMarkWorker;runtime.systemstack;*gcDrain*");
    assert_has_stack("runtime.goexit;runtime.main;main.main;main.readClock;time.Now;*");
}

TEST(java_has_names_without_any_option)
{
    skip_unless("command -v javac && test $(uname -m) = x86_64");
    run_ok("javac -J-XX:TieredStopAtLevel=1 -d . " RUNTIME_PROGRAMS "Work.java");
    assert_int_equal(record("--outside java -XX:-UsePerfData Work")->status, 0);
    measure("prof.log");
    assert_between(seconds_in("[![]*;JavaMain;*;Work.main;Work.outer*"), 0.25, 1e9);
}

TEST(a_set_user_id_program_runs_and_is_noted)
{
    require_root();
    skip_unless(
        "findmnt -no OPTIONS -T . | grep -v nosuid && grep 'NoNewPrivs.*0' /proc/self/status");
    run_ok("install -o 65533 -m 4755 target setuid");
    pid_t shell =
        start_host("%s sh -c './target ready await; exec ./setuid forever'", without_privilege());
    pid_t recorder = attach("--pid %d", shell);
    run_ok("touch go");
    assert_int_equal(finish_process(recorder, 0), 0);
    assert_contains(measure("prof.log")->notes, "was left out: it runs with other rights");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED_TEST(streams_environment_and_status_are_the_commands_own),
        STAGED_TEST(a_pipe_ends_when_the_command_closes_it),
        STAGED_TEST(time_in_the_kernel_stays_with_the_program_that_spent_it),
        STAGED_TEST(a_builds_time_goes_to_its_compilers),
        STAGED_TEST(a_static_command_goes_this_way_by_itself),
        STAGED_TEST(so_does_one_on_musl),
        STAGED_TEST(stripped_go_has_names_and_whole_stacks_however_it_is_linked),
        STAGED_TEST(stacks_lead_through_musl_which_has_no_unwind_data),
        STAGED_TEST(stacks_lead_from_gos_system_stack_to_the_goroutine),
        STAGED_TEST(java_has_names_without_any_option),
        STAGED_TEST(a_set_user_id_program_runs_and_is_noted),
    };
    return cmocka_run_group_tests(tests, stage_set, scratch_leave);
}
