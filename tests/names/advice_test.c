/* Where names or callers are missing, the report says in which module, why, and what to do. */
#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#define PROF PROF_PROGRAM " "

static const struct log_module app = {.key = 1, .path = "/bin/app", .build_id_size = 1};
static const struct log_module libc = {.key = 2, .path = "/lib/libc.so.6", .build_id_size = 2};
static const struct log_module anonymous = {.key = 3, .path = "/lib/anonymous.so"};
static const struct log_module gone = {.key = 4, .path = "/gone.so", .flags = MODULE_LACKED_FILE};
static const struct log_module vdso = {.key = 5, .path = "[vdso]"};

static const struct log_function named = {.key = 1, .module = &app, .name = "named"};
static const struct log_function stripped = {.key = 2, .module = &app};
static const struct log_function in_libc = {.key = 3, .module = &libc};

/* The stack has so many of the log's 100 ms, and a plain one has the rest. The leaf comes first. */
static void save(const struct log_header *header, uint64_t ms, bool is_truncated,
                 const struct log_function *const *functions)
{
    struct log_frame frames[8];
    struct log_stack stack = {frames, 0, is_truncated};
    for (; functions[stack.depth]; stack.depth++) {
        frames[stack.depth] = (struct log_frame){functions[stack.depth], 1, stack.depth > 0};
    }
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", header);
    struct log_event sample = {.type = RECORD_SAMPLE, .weight_us = 1000 * ms, .stack = stack};
    test_event(recording, NULL, sample);
    sample.weight_us = 1000 * (100 - ms);
    sample.stack = (struct log_stack){&(struct log_frame){&named, 0, false}, 1, false};
    test_event(recording, NULL, sample);
    test_recording_end(recording);
    test_log_save(&log, "prof.log");
}

#define STACK(...)                                                                                 \
    (const struct log_function *[])                                                                \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

static void assert_advice(const char *where, const char *remedy)
{
    assert_string_equal(run_ok(PROF "report | grep -c ^Note"), "1\n");
    const char *note = run_ok(PROF "report | grep ^Note");
    assert_contains(note, where);
    assert_contains(note, remedy);
}

TEST(each_cause_of_missing_names_has_its_remedy)
{
    save(NULL, 40, false, STACK(&stripped, &named));
    assert_advice("no names in app (40.0%)", "dbgsym");
    save(NULL, 40, false, STACK(&named, &stripped, &named));
    assert_advice("no names in app (40.0%)", "--debug-dir");
    save(NULL, 40, false, STACK(&in_libc, &named));
    assert_advice("no names in libc.so.6 (40.0%)", "dbgsym");
    save(NULL, 40, false, STACK((&(struct log_function){.key = 9, .module = &anonymous})));
    assert_advice("anonymous.so (40.0%)", "--build-id");
    save(NULL, 40, false, STACK((&(struct log_function){.key = 9, .module = &gone})));
    assert_advice("gone.so (40.0%), whose file was deleted", "as root");
    save(NULL, 40, false, STACK((&(struct log_function){.key = 9, .module = &vdso})));
    assert_advice("[vdso] (40.0%), which is the kernel's", "callers");
    save(NULL, 40, false, STACK(&(struct log_function){.key = 9}));
    assert_advice("[unknown] (40.0%)", "perf map");
}

TEST(each_cause_of_truncated_stacks_has_its_remedy)
{
    struct log_function bare = {
        .key = 9, .module = &anonymous, .name = "bare", .unwind_gap = UNWIND_GAP_NO_DATA};
    save(NULL, 40, true, STACK(&named, &bare));
    assert_advice("end early in anonymous.so (40.0%)", "-fasynchronous-unwind-tables");
    bare.module = &gone;
    save(NULL, 40, true, STACK(&bare));
    assert_advice("end early in gone.so (40.0%), whose file was deleted", "as root");
    bare.unwind_gap = UNWIND_GAP_UNUSABLE;
    save(NULL, 40, true, STACK(&bare));
    assert_advice("gone.so (40.0%), whose unwind data is broken", ".cfi");
    bare.unwind_gap = UNWIND_GAP_COMPRESSED;
    save(NULL, 40, true, STACK(&bare));
    assert_advice("gone.so (40.0%), whose unwind data is in a compressed", "objcopy");
    bare.unwind_gap = UNWIND_GAP_GO_SWITCH;
    save(NULL, 40, true, STACK(&bare));
    assert_advice("gone.so (40.0%), where Go has switched", "CGO_CFLAGS");
    save(NULL, 40, true, STACK((&(struct log_function){9, FUNCTION_JIT, .name = "compiled"})));
    assert_advice("end early in generated code (40.0%)", "frame pointers");
    save(NULL, 40, true, STACK((&(struct log_function){9, FUNCTION_SCRIPT, .name = "script"})));
    assert_advice("end early in scripts (40.0%)", "--interpreter");
    save(NULL, 40, true, STACK(&named, &named));
    assert_advice("end early in app (40.0%)", "coroutine");

    struct log_header header = test_header();
    header.flags |= HEADER_OUTSIDE;
    save(&header, 40, true, STACK(&named, &named));
    assert_advice("end early in app (40.0%)", "without --outside");
    header.max_depth = 2;
    save(&header, 40, true, STACK(&named, &named));
    assert_advice("end early in app (40.0%)", "--max-depth");
}

TEST(a_jvm_that_cannot_be_read_has_a_remedy_of_its_own)
{
    struct log_module jvm = {.key = 9, .path = "/jdk/libjvm.so"};
    struct log_function in_jvm = {.key = 9, .module = &jvm, .name = "allocate"};
    struct log_function unknown = {.key = 10};
    save(NULL, 40, true, STACK(&in_jvm, &unknown));
    assert_contains(run_ok(PROF "report"), "-XX:+PreserveFramePointer");
    struct log_function method = {11, FUNCTION_JIT, .name = "App.deep"};
    save(NULL, 40, true, STACK(&in_jvm, &method));
    assert_contains(run_ok(PROF "report"), "virtual thread");
    save(NULL, 40, true, STACK(&named, &unknown));
    assert_contains(run_ok(PROF "report"), "node --perf-basic-prof");
}

TEST(what_hardly_matters_is_passed_over)
{
    save(NULL, 1, true, STACK(&stripped, &named));
    assert_lacks(run_ok(PROF "report"), "Note");
    save(NULL, 90, false, STACK(&named, &in_libc, &in_libc, &stripped));
    assert_lacks(run_ok(PROF "report"), "Note");
}

TEST(json_and_exports_have_it_too)
{
    save(NULL, 40, false, STACK(&stripped, &named));
    assert_contains(
        run_ok(PROF "info --json | tr -d ' \\n'"),
        "\"advice\":[{\"cause\":\"stripped\",\"total_ns\":40000000,\"text\":\"functions");
    assert_contains(run_ok(PROF "export -f html"), "no names in app (40.0%)");
    assert_contains(run_ok(PROF "export -f callgrind"), "no names in app (40.0%)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_of_missing_names_has_its_remedy),
        cmocka_unit_test(each_cause_of_truncated_stacks_has_its_remedy),
        cmocka_unit_test(a_jvm_that_cannot_be_read_has_a_remedy_of_its_own),
        cmocka_unit_test(what_hardly_matters_is_passed_over),
        cmocka_unit_test(json_and_exports_have_it_too),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
