/* A program that cannot be sampled runs untouched, however it is started, and the log says why. */
#include "support/command.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>
#include <unistd.h>

#define RECORD "PATH=$PWD:$PATH " PROF_PROGRAM " record "
/* With perf events, such a command would be sampled from outside. */
#define RECORD_CONFINED "PATH=$PWD:$PATH " TEST_BINARY_DIR "/without_perf " PROF_PROGRAM " record "
#define PRELOAD_LIBRARY TEST_BINARY_DIR "/../" PROF_LIBDIR "/libprof-preload.so"
#define PROGRAMS TEST_SOURCE_DIR "/integration/programs/"
#define STARTER TEST_BINARY_DIR "/starter "
#define SUBJECT " -pthread " PROGRAMS "subject.c "

static const char *const ways[] = {
    "execve",      "execv",        "execl",           "execle", "execvp", "execvpe",
    "execlp",      "fexecve",      "execveat",        "fork",   "vfork",  "posix_spawn_elsewhere",
    "posix_spawn", "posix_spawnp", "old_posix_spawn", "system", "popen",
};

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++) {
        count++;
    }
    return count;
}

static void assert_untouched(const char *command)
{
    const struct command_result *result = run("%s", command);
    if (result->status != 7 || strcmp(result->out, "hello\n") != 0 || result->err[0]) {
        fail_msg("%s\ngave status %d, and:\n%s%s", command, result->status, result->out,
                 result->err);
    }
}

static void assert_noted_once(const char *log, const char *name, const char *reason)
{
    const struct command_result *result = run(PROF_PROGRAM " info %s", log);
    char note[256];
    snprintf(note, sizeof note, "%s was left out: %s", name, reason);
    assert_contains(result->out, note);
    assert_int_equal(occurrences(result->out, "left out"), 1);
    assert_lacks(result->out, "runs)");
    assert_string_equal(result->err, "");
}

static void assert_left_out_by(const char *way, const char *name, const char *reason)
{
    char command[1024];
    snprintf(command, sizeof command, RECORD STARTER "%s ./%s", way, name);
    assert_untouched(command);
    assert_noted_once("prof.log", name, reason);
}

static void assert_left_out_as_command(const char *name, const char *reason)
{
    const struct command_result *result = run(RECORD_CONFINED "-q %s", name);
    assert_int_equal(result->status, 7);
    assert_string_equal(result->out, "hello\n");
    assert_contains(result->err, reason);
    assert_int_equal(occurrences(result->err, "\n"), 1);
    assert_noted_once("prof.log", name, reason);
}

static void assert_left_out(const char *name, const char *reason)
{
    assert_left_out_as_command(name, reason);
    assert_left_out_by("fork", name, reason);
    assert_left_out_by("posix_spawn", name, reason);
}

/* As when a static program starts it, or the variables are set by hand. */
static void assert_stays_out_by_itself(const char *name, const char *reason)
{
    char command[1024];
    snprintf(command, sizeof command,
             "rm -f hand.log; LD_PRELOAD=" PRELOAD_LIBRARY " PROF_OUTPUT=hand.log ./%s", name);
    assert_untouched(command);
    assert_noted_once("hand.log", name, reason);
    const struct prof_totals *totals = &measure("hand.log")->totals;
    assert_int_equal(totals->weight_ns + totals->overhead_ns, 0);
}

static void assert_recorded(const char *name)
{
    char command[1024];
    snprintf(command, sizeof command, RECORD STARTER "vfork ./%s", name);
    assert_untouched(command);
    assert_int_equal(measure("prof.log")->summary.recordings, 2);
    assert_lacks(run_ok(PROF_PROGRAM " info prof.log"), "left out");
}

static void build_musl(void)
{
    skip_unless("command -v musl-gcc");
    run_ok("test -e musl || musl-gcc" SUBJECT "-o musl");
}

TEST(musl_is_left_out_by_every_call_that_starts_a_program)
{
    build_musl();
    assert_left_out_as_command("musl", "it uses another C library");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_left_out_by(ways[i], "musl", "it uses another C library");
    }
    assert_untouched(RECORD "sh -c '/lib/ld-musl-*.so.1 ./musl'");
}

TEST(an_ordinary_program_is_recorded_by_every_call)
{
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        char command[1024];
        snprintf(command, sizeof command, RECORD STARTER "%s ./plain", ways[i]);
        assert_untouched(command);
        const char *info = run_ok(PROF_PROGRAM " info prof.log");
        assert_contains(info, "exit        plain\n");
        assert_lacks(info, "left out");
    }
    assert_untouched(RECORD "$(ldd plain | grep -o '/.*/ld-linux[^ ]*') ./plain");
    assert_lacks(run_ok(PROF_PROGRAM " info prof.log"), "left out");
}

TEST(each_version_of_posix_spawn_keeps_its_ways)
{
    run_ok("echo 'echo hello; exit 7' >bare && chmod +x bare");
    static const char *const versions[] = {"posix_spawn", "old_posix_spawn"};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        int alone = run(STARTER "%s ./bare", versions[i])->status;
        assert_int_equal(run(RECORD STARTER "%s ./bare", versions[i])->status, alone);
    }
}

TEST(other_preloaded_libraries_stay)
{
    build_musl();
    assert_string_equal(run("SHOW_PRELOAD=1 " RECORD "env ./musl")->out, "hello\n");
    assert_string_equal(run("SHOW_PRELOAD=1 LD_PRELOAD=libm.so.6 " RECORD "env ./musl")->out,
                        "hellolibm.so.6\n");
}

TEST(static_programs_are_left_out_and_their_children_are_not)
{
    assert_left_out("static", "it is statically linked");
    run_ok("cc -static-pie" SUBJECT "-o static-pie");
    assert_left_out("static-pie", "it is statically linked");
    run_ok("echo '#include <unistd.h>\nint main(int n, char **v) { execv(v[1], v + 1); }' | "
           "cc -static -x c - -o launcher");
    assert_untouched(RECORD "env ./launcher ./plain");
    assert_contains(run_ok(PROF_PROGRAM " info prof.log"), "exit        plain\n");
}

TEST(a_script_is_judged_by_its_interpreter)
{
    build_musl();
    run_ok("printf '#! \\t%%s -x\\n' $PWD/musl >script && echo \"#!$PWD/script\" >nested && "
           "chmod +x script nested");
    assert_left_out("script", "its interpreter uses another C library");
    assert_left_out("nested", "its interpreter uses another C library");
}

TEST(pure_go_is_left_out_and_go_with_c_is_recorded)
{
    skip_unless("command -v go");
    run_ok("cp " PROGRAMS "subject.go . && export GOCACHE=${GOCACHE:-$PWD/cache} && "
           "printf 'package main\\n//go:cgo_import_dynamic _ _ \"libc.so.6\"\\n' >needs.go && "
           "printf 'package main\\nimport _ \"runtime/cgo\"\\n' >cgo.go && "
           "go build -o go-static subject.go && "
           "go build -buildmode=pie -o go-pie subject.go && "
           "go build -ldflags=-buildid= -o go-dynamic subject.go needs.go && "
           "go build -o go-cgo subject.go cgo.go && "
           "go build -ldflags=-linkmode=external -o go-external subject.go cgo.go");
    assert_left_out("go-static", "it is a statically linked Go program");
    static const char *const names[] = {"go-pie", "go-dynamic"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_left_out(names[i], "it is a Go program built without cgo");
        assert_stays_out_by_itself(names[i], "it is a Go program built without cgo");
    }
    assert_untouched("NEXT_PROGRAM=./go-pie " RECORD "--dir segments env ./go-static");
    assert_contains(run_ok(PROF_PROGRAM " info segments"), "./go-pie was left out");
    assert_recorded("go-cgo");
    assert_recorded("go-external");
}

TEST(sanitizers_that_the_library_would_upset_are_left_out)
{
    skip_unless("clang -fsanitize=thread" SUBJECT "-o clang-tsan && ./clang-tsan; test $? = 7");
    run_ok("gcc -fsanitize=thread -static-libtsan" SUBJECT "-o gcc-tsan && "
           "clang -fsanitize=memory" SUBJECT "-o msan");
    assert_left_out("clang-tsan", "it has ThreadSanitizer built in");
    assert_left_out("gcc-tsan", "it has ThreadSanitizer built in");
    assert_left_out("msan", "it has MemorySanitizer built in");
    assert_stays_out_by_itself("clang-tsan", "it has ThreadSanitizer built in");
    assert_stays_out_by_itself("msan", "it has MemorySanitizer built in");
}

TEST(other_sanitizers_are_recorded)
{
    skip_unless("clang -fsanitize=address" SUBJECT "-o asan");
    run_ok("gcc -fsanitize=thread" SUBJECT "-o shared-tsan && "
           "cc -D_GNU_SOURCE -rdynamic" SUBJECT PROGRAMS "own_threads.c -o strict-threads");
    assert_recorded("asan");
    assert_recorded("shared-tsan");
    assert_recorded("strict-threads");
}

TEST(a_32_bit_program_gets_no_complaint_from_its_loader)
{
    skip_unless("test -e /lib/ld-linux.so.2");
    run_ok("echo 'int puts(const char *); void exit(int); "
           "void _start(void) { puts(\"hello\"); exit(7); }' | "
           "cc -m32 -mstackrealign -nostdlib -x c - -x none /lib32/libc.so.6 -o i386");
    assert_left_out("i386", "it is 32-bit");
}

TEST(privileged_programs_are_left_out_unless_the_kernel_ignores_that)
{
    if (getuid() != 0) {
        skip_because("only root can give a file away");
    }
    run_ok("install -o 65534 -m 4711 plain setuid && install -g 65534 -m 2755 plain setgid && "
           "install -m 4755 plain own-setuid && chmod 711 .");
    skip_unless(
        "findmnt -no OPTIONS -T . | grep -v nosuid && grep 'NoNewPrivs.*0' /proc/self/status");
    assert_left_out("setuid", "it runs set-user-ID");
    assert_left_out("setgid", "it runs set-user-ID");
    assert_recorded("own-setuid");
    assert_untouched(RECORD "setpriv --no-new-privs ./setuid");
    assert_lacks(run_ok(PROF_PROGRAM " info prof.log"), "left out");
}

TEST(a_user_who_cannot_read_the_library_gets_no_complaint)
{
    if (getuid() != 0) {
        skip_because("only root can become another user");
    }
    copy_programs_here();
    char command[256];
    snprintf(command, sizeof command, "chmod 700 " PROF_LIBDIR " && bin/prof record %s ./plain",
             without_privilege());
    assert_untouched(command);
    assert_noted_once("prof.log", "plain", "it could not read the preloaded library");
}

TEST(a_lost_environment_is_noted_and_stays_lost)
{
    static const char reason[] = "it was started without libprof's environment variables";
    assert_string_equal(run_ok(RECORD "env -i /usr/bin/env"), "");
    assert_noted_once("prof.log", "/usr/bin/env", reason);
    static const char *const losses[] = {"-u LD_PRELOAD", "-u PROF_OUTPUT", "LD_PRELOAD=libm.so.6"};
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        assert_int_equal(run(RECORD "env %s ./plain", losses[i])->status, 7);
        assert_noted_once("prof.log", "./plain", reason);
    }
    assert_untouched("CLEAR_ENVIRONMENT=1 " RECORD STARTER "vfork ./plain");
    assert_noted_once("prof.log", "./plain", reason);
    assert_untouched("CLEAR_ENVIRONMENT=1 " RECORD STARTER "system ./plain");
    assert_noted_once("prof.log", "/bin/sh", reason);
    assert_untouched("CLEAR_ENVIRONMENT=1 " RECORD STARTER "popen ./plain");
    assert_noted_once("prof.log", "/bin/sh", reason);
}

TEST(a_zygote_has_no_thread_but_its_own)
{
    run_ok("echo '#include <sys/stat.h>\nint main(void) { struct stat s; "
           "return stat(\"/proc/self/task\", &s) || s.st_nlink != 3; }' | cc -x c - -o alone");
    assert_int_equal(run(RECORD "./alone --type=renderer")->status, 1);
    run_ok(RECORD "./alone --type=zygote");
    assert_noted_once("prof.log", "alone", "it is a Chromium zygote");
}

TEST(a_seccomp_filter_that_forbids_sampling_ends_it)
{
    run_ok("cc -O1 -D_GNU_SOURCE " PROGRAMS "confined.c -o confined");
    skip_unless("./confined tight; test $? = 7");
    static const char *const commands[] = {
        RECORD "./confined tight",
        RECORD "--hz 2000 --wall ./confined tight",
        RECORD "./confined strict",
        RECORD "./confined no-timers ./plain",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_untouched(commands[i]);
        assert_noted_once("prof.log", "confined", "it set a seccomp filter");
    }
    /* Neither the log nor standard error, which is a file here, can take the news. */
    assert_string_equal(run("{ " RECORD "./confined no-files 2>errors; echo $?; } | cat")->out,
                        "hello\n7\n");
    assert_untouched(RECORD "./confined loose");
    assert_int_equal(measure("prof.log")->summary.recordings, 2);
    assert_has_stack("*;hot_when_confined");
}

TEST(a_child_of_clone_does_not_complain_of_its_parents_recording)
{
    run_ok("echo '#include <signal.h>\n#include <sys/syscall.h>\n#include <sys/wait.h>\n"
           "#include <unistd.h>\nint main(void) { if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) "
           "fork(); wait(0); }' | cc -x c - -o cloner");
    assert_string_equal(run(RECORD "./cloner")->err, "");
}

TEST(ldd_does_not_list_the_library)
{
    assert_lacks(run_ok(RECORD "ldd plain"), "libprof");
}

TEST(a_new_pid_namespace_ends_only_its_makers_recording)
{
    skip_unless("unshare -Urpf true");
    assert_untouched(RECORD "unshare -Urpf --mount-proc ./plain");
    assert_noted_once("prof.log", "unshare", "it chose a PID namespace");
    assert_contains(run_ok(PROF_PROGRAM " info prof.log"), "exit        plain\n");
}

#ifdef __x86_64__
#define EMULATOR "qemu-x86_64"
#else
#define EMULATOR "qemu-aarch64"
#endif

TEST(an_emulated_program_survives_its_samples)
{
    skip_unless("command -v " EMULATOR);
    run_ok(RECORD EMULATOR " /bin/sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done'");
    assert_true(measure_only("prof.log", PROF_FILTER_PROCESS, "sh")->totals.samples > 0);
}

TEST(many_runs_make_one_line)
{
    run(RECORD STARTER "vfork ./static 1000");
    static const char *const views[] = {"info", "report"};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const char *text = run_ok(PROF_PROGRAM " %s prof.log", views[i]);
        assert_contains(text, "./static was left out: it is statically linked (1000 runs)\n");
        assert_in_range(occurrences(text, "static"), 2, 3); /* the starter's command has it too */
    }
    run(RECORD_CONFINED "./static; cp prof.log first.log; " RECORD_CONFINED "./static");
    const char *text = run_ok(PROF_PROGRAM " info first.log prof.log");
    assert_contains(text, "(2 runs)");
    assert_lacks(text, "stopped");
}

TEST(the_note_reaches_every_kind_of_output)
{
    static const char reason[] = "it is statically linked";
    assert_int_equal(run(RECORD_CONFINED "--dir kept ./static")->status, 7);
    assert_noted_once("kept", "static", reason);
    assert_int_equal(run(RECORD "--dir children " STARTER "vfork ./static")->status, 7);
    assert_noted_once("children", "static", reason);
    run(RECORD_CONFINED "-o - ./static | cat >piped.log");
    assert_noted_once("piped.log", "static", reason);
    run(RECORD "--wall ./static");
    assert_noted_once("--wall prof.log", "static", reason);
    const struct command_result *result =
        run("ulimit -f 0; (" RECORD_CONFINED "./static; echo $?) 2>&1 | "
            "grep -qz 'could not be told.*hello.7'");
    assert_int_equal(result->status, 0);
}

TEST(a_program_that_does_not_start_is_not_noted)
{
    run(RECORD "sh -c 'cat static >plain-file; ./plain-file; ./missing; env -i ./missing'");
    assert_lacks(run_ok(PROF_PROGRAM " info prof.log"), "left out");
}

/* The kernel has the last word on these, so each must fail or run just as it does alone. */
TEST(damaged_programs_and_odd_files_do_the_parent_no_harm)
{
    run_ok("mkdir odd && cd odd && mkfifo fifo && : >empty && printf '#!' >bang && "
           "echo \"#!$PWD/loop\" >loop && "
           "for size in 3 20 64 100 600 900; do head -c $size ../plain >cut$size; done && "
           "for at in 32 39 56; do cp ../plain bad$at; printf '\\377\\377' | "
           "dd of=bad$at bs=1 seek=$at conv=notrunc 2>&1; done; chmod +x *");
    static const char each[] = "sh -c 'for f in odd/* odd; do ./$f >/dev/null 2>&1; echo $?; done'";
    char *alone = strdup(run_ok("%s", each));
    assert_string_equal(run_ok(RECORD "%s", each), alone);
    free(alone);
}

static int build_subjects(void **state)
{
    int result = scratch_enter(state);
    run_ok("mkdir below && cc" SUBJECT "-o plain && cc -static" SUBJECT "-o static");
    return result;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(musl_is_left_out_by_every_call_that_starts_a_program),
        cmocka_unit_test(an_ordinary_program_is_recorded_by_every_call),
        cmocka_unit_test(each_version_of_posix_spawn_keeps_its_ways),
        cmocka_unit_test(other_preloaded_libraries_stay),
        cmocka_unit_test(static_programs_are_left_out_and_their_children_are_not),
        cmocka_unit_test(a_script_is_judged_by_its_interpreter),
        cmocka_unit_test(pure_go_is_left_out_and_go_with_c_is_recorded),
        cmocka_unit_test(sanitizers_that_the_library_would_upset_are_left_out),
        cmocka_unit_test(other_sanitizers_are_recorded),
        cmocka_unit_test(a_32_bit_program_gets_no_complaint_from_its_loader),
        cmocka_unit_test(privileged_programs_are_left_out_unless_the_kernel_ignores_that),
        cmocka_unit_test(a_lost_environment_is_noted_and_stays_lost),
        cmocka_unit_test(a_zygote_has_no_thread_but_its_own),
        cmocka_unit_test(a_seccomp_filter_that_forbids_sampling_ends_it),
        cmocka_unit_test(a_child_of_clone_does_not_complain_of_its_parents_recording),
        cmocka_unit_test(ldd_does_not_list_the_library),
        cmocka_unit_test(a_new_pid_namespace_ends_only_its_makers_recording),
        cmocka_unit_test(an_emulated_program_survives_its_samples),
        cmocka_unit_test(many_runs_make_one_line),
        cmocka_unit_test(the_note_reaches_every_kind_of_output),
        cmocka_unit_test(a_program_that_does_not_start_is_not_noted),
        cmocka_unit_test(damaged_programs_and_odd_files_do_the_parent_no_harm),
        cmocka_unit_test(a_user_who_cannot_read_the_library_gets_no_complaint),
    };
    return cmocka_run_group_tests(tests, build_subjects, scratch_leave);
}
