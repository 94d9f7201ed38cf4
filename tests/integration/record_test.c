/* `prof record` on real programs, and under other tools. */
#include "support/command.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"
#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define RECORD PROF_PROGRAM " record "
#define HOSTS TEST_BINARY_DIR "/hosts/programs/"

static void need(const char *program)
{
    if (run("command -v %s", program)->status != 0) {
        skip_because("%s is missing", program);
    }
}

static void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

/* The kernel's figure also has the shell, the loader and the teardown of each process in it. */
static void assert_whole_and_complete(const char *command)
{
    const struct command_result *result = run("exec " RECORD "--hz 1000 -- %s", command);
    assert_int_equal(result->status, 0);
    const struct measured *log = measure("prof.log");
    assert_int_equal(log->summary.warnings, 0);
    assert_between((double)log->totals.truncated_ns / (double)log->totals.cpu_ns, 0, 0.01);
    double reported = log->seconds + (double)log->totals.overhead_ns / 1e9;
    assert_between(reported / result->cpu_seconds, 0.97, 1.03);
    assert_between((double)log->totals.cpu_ns / 1e9 / log->seconds, 0.75, 1);
}

TEST(sqlite_has_whole_stacks_and_its_stripped_functions_have_offsets)
{
    need("/usr/bin/sqlite3");
    assert_whole_and_complete(
        "/usr/bin/sqlite3 :memory: 'CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 "
        "UNION ALL SELECT i + 1 FROM n WHERE i < 900000) SELECT i, hex(i * 7919 % 100003) h FROM "
        "n; "
        "CREATE INDEX x ON t(h); SELECT count(DISTINCT h) FROM t'");
    assert_has_stack("*;sqlite3_step;sqlite3VdbeExec*");
    assert_has_stack("*;libsqlite3.so.0+0x*");
}

TEST(python_has_whole_stacks_through_its_extension_modules)
{
    need("/usr/bin/python3");
    write_text("job.py", "import decimal, hashlib, json\n"
                         "for i in range(60000):\n"
                         "    text = json.dumps({'n': str(decimal.Decimal(i).sqrt())})\n"
                         "    hashlib.sha256(str(json.loads(text)).encode() * 50).digest()\n");
    assert_whole_and_complete("/usr/bin/python3 job.py");
    assert_has_stack("_start;*_PyEval_EvalFrameDefault*");
    assert_has_stack("_start;*;_decimal.*");
}

TEST(the_compiler_and_its_children_have_whole_stacks)
{
    need("g++");
    write_text(
        "job.cpp",
        "#include <regex>\nbool f(std::string s) { return std::regex_match(s, std::regex(s)); }\n");
    assert_whole_and_complete("g++ -O2 -c job.cpp");
    assert_true(measure("prof.log")->summary.recordings >= 3);
    assert_has_stack("*toplev::main*");
}

TEST(streams_signals_and_status_are_the_commands)
{
    const struct command_result *result =
        run("echo in | " RECORD "sh -c 'cat; echo err >&2; exit 7'");
    assert_int_equal(result->status, 7);
    assert_string_equal(result->out, "in\n");
    assert_string_equal(result->err, "err\n");
    assert_int_equal(run(RECORD "sh -c 'kill -TERM $$'")->status, 128 + SIGTERM);
    assert_int_equal(measure("prof.log.old")->summary.warnings, 0);
}

TEST(a_log_goes_down_a_pipe)
{
    assert_contains(
        run_ok(RECORD "-o - sh -c '" HOSTS "abrupt_exit 0.1; true' | " PROF_PROGRAM " report -"),
        "hot_abrupt_exit");
}

static void assert_refused(const char *arguments, int status, const char *cause)
{
    const struct command_result *result = run(RECORD "%s", arguments);
    assert_int_equal(result->status, status);
    assert_contains(result->err, cause);
    assert_string_equal(run_ok("cat prof.log"), "kept");
}

TEST(what_cannot_work_is_refused_before_anything_changes)
{
    write_text("prof.log", "kept");
    assert_refused("no-such-program", 1, "not on the PATH");
    assert_refused("-o no/such/log true", 1, "no/such/log");
    assert_refused("--hz 20000 true", 2, "from 1 to 10000");
    assert_refused("--hz fast true", 2, "--hz 'fast'");
    assert_refused("", 2, "no command");
}

TEST(names_outlive_a_killed_and_deleted_program)
{
    run("cp " HOSTS "abrupt_exit doomed; " RECORD
        "sh -c '(until grep -q hot_abrupt_exi[t] prof.log; do sleep 0.05; done; "
        "kill -KILL $$) & exec ./doomed 30'; rm doomed");
    measure("prof.log");
    assert_has_stack("_start;*;main;hot_abrupt_exit");
    assert_contains(run_ok(PROF_PROGRAM " dump prof.log"), "doomed");
}

TEST(a_failed_exec_goes_on_recording)
{
    run_ok(
        RECORD
        "bash -c 'shopt -s execfail; exec ./missing; for ((i = 0; i < 50000; i++)); do :; done'");
    const struct measured *log = measure("prof.log");
    assert_int_equal(log->summary.warnings, 0);
    assert_true(log->totals.samples > 0);
}

TEST(a_host_can_enter_a_user_namespace)
{
    if (run("unshare --user true")->status != 0) {
        skip_because("no user namespace can be made here");
    }
    run_ok(RECORD "unshare --user " HOSTS "abrupt_exit 0.1");
    measure("prof.log");
    assert_has_stack("*hot_abrupt_exit*");
}

TEST(a_host_can_give_up_its_privilege)
{
    if (getuid() != 0) {
        skip_because("this needs root");
    }
    copy_programs_here();
    run_ok("cp " HOSTS
           "abrupt_exit . && umask 077 && bin/prof record %s sh -c './abrupt_exit 0.1; true'",
           without_privilege());
    assert_int_equal(measure("prof.log")->summary.warnings, 0);
    assert_has_stack("*hot_abrupt_exit*");
}

TEST(a_host_gets_its_own_copy_of_what_libunwind_needs)
{
    write_text("own.c", "int only_in_this_copy(void) { return 0; }\n");
    write_text("plugin.c",
               "int only_in_this_copy(void); int run(void) { return only_in_this_copy(); }\n");
    write_text(
        "load.c",
        "#include <dlfcn.h>\nint main(void) { return !dlopen(\"./plugin.so\", RTLD_NOW); }\n");
    run_ok("mkdir own && cc -shared -fPIC -Wl,-soname,liblzma.so.5 -o own/liblzma.so.5 own.c && "
           "cc -shared -fPIC -o plugin.so plugin.c own/liblzma.so.5 -Wl,-rpath,\"$PWD/own\" && "
           "cc -o load load.c -ldl");
    assert_int_equal(run(RECORD "./load")->status, 0);
}

TEST(loading_a_program_is_counted_once)
{
    const struct command_result *result = run("exec " RECORD HOSTS "exec_self 0.5");
    const struct measured *log = measure("prof.log");
    assert_true(log->totals.loss_ns[PROF_LOSS_START_UP] > 0);
    assert_true(log->totals.samples > 0);
    /* Each of the 51 images may report up to a tick too much. */
    assert_between(log->seconds, 0.7 * result->cpu_seconds, result->cpu_seconds + 51 * 0.004);
}

TEST(the_deepest_stacks_at_the_highest_rate_bound_the_walking)
{
    for (int depth = 512; depth <= 4096; depth *= 8) {
        assert_lacks(run_ok(RECORD "--hz 10000 --max-depth %d " HOSTS "deep_recursion 0.3", depth),
                     "ok 0 ");
        const struct measured *log = measure("prof.log");
        double frames_per_second = (double)log->totals.samples * depth / log->seconds;
        assert_between(frames_per_second, 1, 1.25 * 512 * 10000);
    }
    assert_contains(measure("prof.log")->notes, "starve");
}

TEST(another_signal_can_be_chosen)
{
    run_ok("PROF_SIGNAL=SIGWINCH " RECORD HOSTS "abrupt_exit 0.1");
    measure("prof.log");
    assert_has_stack("*hot_abrupt_exit*");
    assert_contains(run("PROF_SIGNAL=KILL " RECORD "true")->err, "PROF_SIGNAL");
}

static void assert_works_under(const char *tool)
{
    need(tool[0] == 'g' ? "gdb" : "strace");
    assert_contains(run_ok("%s " RECORD "--hz 1000 " HOSTS "known_split 0.2", tool), "ok ");
    assert_int_equal(measure("prof.log")->summary.warnings, 0);
    assert_has_stack("*;worker;hot_known_split_50*");
}

TEST(it_works_under_gdb_and_strace)
{
    assert_works_under("gdb -nx -batch -ex run --args");
    assert_works_under("strace -f -o /dev/null");
}

TEST(it_works_in_a_host_built_with_address_sanitizer)
{
    if (run("c++ -O1 -g -fsanitize=address -pthread -o asan " TEST_SOURCE_DIR
            "/hosts/cxx_throw.cpp")
            ->status) {
        skip_because("c++ cannot build with AddressSanitizer");
    }
    assert_contains(run_ok(RECORD "--hz 2000 ./asan 0.4"), "ok ");
    measure("prof.log");
    assert_has_stack("*thrower*;hot_cxx_throw*");

    /* It would fail if anything of ours looked like a leak once its main thread has gone. */
    run_ok("cc -fsanitize=address -pthread -o asan " TEST_SOURCE_DIR "/hosts/main_exits_first.c");
    assert_contains(run_ok(RECORD "./asan 0.1"), "ok ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sqlite_has_whole_stacks_and_its_stripped_functions_have_offsets),
        cmocka_unit_test(python_has_whole_stacks_through_its_extension_modules),
        cmocka_unit_test(the_compiler_and_its_children_have_whole_stacks),
        cmocka_unit_test(streams_signals_and_status_are_the_commands),
        cmocka_unit_test(a_log_goes_down_a_pipe),
        cmocka_unit_test(what_cannot_work_is_refused_before_anything_changes),
        cmocka_unit_test(names_outlive_a_killed_and_deleted_program),
        cmocka_unit_test(a_failed_exec_goes_on_recording),
        cmocka_unit_test(a_host_can_enter_a_user_namespace),
        cmocka_unit_test(a_host_can_give_up_its_privilege),
        cmocka_unit_test(a_host_gets_its_own_copy_of_what_libunwind_needs),
        cmocka_unit_test(loading_a_program_is_counted_once),
        cmocka_unit_test(the_deepest_stacks_at_the_highest_rate_bound_the_walking),
        cmocka_unit_test(another_signal_can_be_chosen),
        cmocka_unit_test(it_works_under_gdb_and_strace),
        cmocka_unit_test(it_works_in_a_host_built_with_address_sanitizer),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
