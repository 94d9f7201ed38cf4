/* What the views make of symbols: parts and clones, stubs, shared code, Rust, and long names. */
#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#define PROF PROF_PROGRAM " "
#define LONG_TYPE "a_type_whose_name_is_long_enough_to_make_any_name_a_long_one"

struct sampled {
    const char *symbol;
    const char *others;
};

/* Each has an address of its own, and a sample of 1 ms. */
static void save(const char *path, const char *module_path, const struct sampled *list)
{
    struct log_module module = {.key = 1, .path = module_path, .end = 1 << 24};
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    for (uint32_t i = 0; list[i].symbol; i++) {
        struct log_function function = {.key = i + 1,
                                        .module = &module,
                                        .name = list[i].symbol,
                                        .start = UINT64_C(64) * i,
                                        .other_names = list[i].others};
        struct log_frame frame = {&function, 0, false};
        test_event(recording, NULL,
                   (struct log_event){
                       .type = RECORD_SAMPLE, .weight_us = 1000, .stack = {&frame, 1, false}});
    }
    test_recording_end(recording);
    test_log_save(&log, path);
}

#define SAVE(path, ...) save(path, "/bin/app", (const struct sampled[]){__VA_ARGS__, {NULL, NULL}})

/* "MILLISECONDS NAME" for each row of the report. */
static const char *rows_of(const char *path)
{
    return run_ok(PROF "report %s | sed -En 's/^ *([0-9]+)\\.0 ms .*%%  (.*)  [^ ]*$/\\1 \\2/p'",
                  path);
}

TEST(parts_and_clones_count_as_their_function)
{
    SAVE("a.log", {"work.cold", NULL}, {"work", NULL}, {"work.part.0", NULL},
         {"work.constprop.0.isra.0.cold", NULL}, {"work.constprop.1", NULL}, {"_Z1fi", NULL},
         {"_Z1fi.cold.1", NULL}, {"_Z1fi.specialized.2", NULL}, {"_ZN1a1bE.llvm.12.warm", NULL},
         {"_ZN1a1bE.llvm.12", NULL});
    assert_string_equal(rows_of("a.log"), "5 work\n3 f(int)\n2 a::b\n");
    assert_contains(run_ok(PROF "report --callers work.cold a.log"), "5.0 ms  50.0%  work  app");
    assert_contains(run_ok(PROF "dump a.log"), "    work.cold  app+0x0\n");
    run_ok(PROF "merge -o merged.log a.log");
    assert_string_equal(rows_of("merged.log"), "5 work\n3 f(int)\n2 a::b\n");
}

TEST(other_functions_stay_apart)
{
    SAVE("a.log", {"a", NULL}, {"a", NULL}, {"a.cold", NULL}, {"b.lto_priv.0", NULL},
         {"b.lto_priv.1", NULL}, {"b.lto_priv.1.cold", NULL}, {"c._omp_fn.0", NULL}, {"c.0", NULL},
         {"c.part", NULL}, {".cold", NULL});
    assert_string_equal(rows_of("a.log"),
                        "2 a\n2 b\n1 .cold\n1 a\n1 b\n1 c.0\n1 c._omp_fn.0\n1 c.part\n");
    SAVE("go.log", {"runtime.goexit", NULL}, {"main.cold", NULL}, {"cache.warm", NULL});
    assert_string_equal(rows_of("go.log"), "1 cache.warm\n1 main.cold\n1 runtime.goexit\n");
}

TEST(a_stub_is_demangled)
{
    SAVE("a.log", {"_Z1fi@plt", NULL}, {"g@plt", NULL});
    assert_string_equal(rows_of("a.log"), "1 f(int)@plt\n1 g@plt\n");
}

TEST(shared_code_shows_its_other_names_everywhere)
{
    SAVE("a.log", {"a", "_Z1bv\n"}, {"c", "d\ne\nd\n"}, {"f", "g\n...\n"});
    const char *rows = "1 a (or b())\n1 c (or d, or 1 more)\n1 f (or g, or many more)\n";
    assert_string_equal(rows_of("a.log"), rows);
    run_ok(PROF "merge -o merged.log a.log");
    assert_string_equal(rows_of("merged.log"), rows);
    assert_contains(run_ok(PROF "report --callers e a.log"), "%  c (or d, or 1 more)  app");
    assert_contains(run_ok(PROF "report --callers b a.log"), "%  a (or b())  app");
    assert_contains(run_ok(PROF "diff --all a.log a.log"), "a (or b())\n");
    assert_contains(run_ok(PROF "report --json a.log | tr -d ' \\n'"),
                    "\"other_names\":[\"d\",\"e\"]");
    assert_contains(run_ok(PROF "export -f html a.log"), ",\"d\",\"e\"]");
    static const char *const formats[] = {"folded",  "pprof", "speedscope",
                                          "firefox", "trace", "callgrind"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        assert_contains(run(PROF "export -f %s -o out a.log", formats[i])->err,
                        "the very same code as a (33.3%), c (33.3%), f (33.3%)");
    }
}

TEST(aliases_are_no_other_functions)
{
    SAVE("a.log", {"_ZN1AC1Ev", "_ZN1AC2Ev\n"}, {"read", "__libc_read\n__read\nread.localalias\n"},
         {"parse", "_parse_fast\n"});
    assert_string_equal(rows_of("a.log"), "1 A::A()\n1 parse (or _parse_fast)\n1 read\n");
    save("libc.log", "/lib/libc.so.6", (const struct sampled[]){{"free", "cfree\n"}, {NULL, NULL}});
    assert_string_equal(rows_of("libc.log"), "1 free\n");
}

TEST(the_golden_log_has_all_that_is_said_about_code)
{
    const char *report = run_ok(PROF "report " TEST_SOURCE_DIR "/golden/version1.1-names.log");
    assert_contains(report, "  never_called (or really_called)  app\n");
    assert_contains(report, "can have names in gone.so (25.0%)");
    assert_contains(report, "app (25.0%), in code with no unwind data");
}

TEST(names_that_differ_are_never_shortened_alike)
{
    SAVE("a.log", {"kernel<1>(" LONG_TYPE ")", NULL}, {"kernel<4>(" LONG_TYPE ")", NULL},
         {"map<" LONG_TYPE ", pair<int, a>, b>::find()", NULL},
         {"map<" LONG_TYPE ", pair<int, c>, d>::find()", NULL}, {"alone<" LONG_TYPE ">()", NULL},
         {"overload(" LONG_TYPE ")", NULL}, {"overload(" LONG_TYPE ", int)", NULL});
    assert_string_equal(rows_of("a.log"), "1 alone<...>()\n"
                                          "1 kernel<1>(...)\n"
                                          "1 kernel<4>(...)\n"
                                          "1 map<..., pair<..., a>, ...>::find()\n"
                                          "1 map<..., pair<..., c>, ...>::find()\n"
                                          "1 overload(" LONG_TYPE ")\n"
                                          "1 overload(" LONG_TYPE ", ...)\n");
    assert_lacks(run_ok(PROF "report --callers 'kernel<4>(...)' a.log"), "kernel<1>");
    assert_contains(run_ok(PROF "export -f html a.log"), "\"kernel\\u003c4>(...)\"");
    assert_contains(run_ok(PROF "top --plain --count 1 a.log"), "kernel<4>(...)");

    SAVE("before.log", {"kernel<1>(" LONG_TYPE ")", NULL});
    SAVE("after.log", {"kernel<4>(" LONG_TYPE ")", NULL});
    const char *changes = run_ok(PROF "diff --all before.log after.log");
    assert_contains(changes, "kernel<1>(...)");
    assert_contains(changes, "kernel<4>(...)");
}

TEST(many_instances_of_one_template_are_not_compared_in_pairs)
{
    enum { COUNT = 30000 };
    static char names[COUNT][128];
    static struct sampled list[COUNT + 1];
    for (int i = 0; i < COUNT; i++) {
        snprintf(names[i], sizeof *names, "drop<" LONG_TYPE ", %d, %d>()", i % 100, i / 100);
        list[i].symbol = names[i];
    }
    save("a.log", "/bin/app", list);
    const struct command_result *result = run(PROF "report -n 0 a.log >rows");
    assert_between(result->cpu_seconds, 0, 5);
    assert_string_equal(run_ok("grep -o 'drop<[.]\\{3\\}, [0-9].*' rows | sort -u | wc -l"),
                        "30000\n");
}

/* builds_test.c compares whole programs with the toolchain. */
TEST(rust_names_that_libiberty_gets_wrong_are_mended)
{
    if (!HAS_LIBIBERTY) {
        skip_because("this needs libiberty");
    }
    SAVE("a.log", {"_ZN1a30Gr$uf6$$udf$e$LT$u128$GT$..new17h0123456789abcdefE", NULL},
         {"_RINvC1b1fKo7ffffffffffffffff_Koeffffffffffffffff_E", NULL},
         {"_RINvC1c1fKc20_Kc27_Kc5c_Kce9_Kc7_Kca_E", NULL}, {"_RNvC1d10CFGBuilder", NULL});
    assert_string_equal(rows_of("a.log"), "1 a::Größe<u128>::new\n"
                                          "1 b::f::<0x7ffffffffffffffff, 0xeffffffffffffffff>\n"
                                          "1 c::f::<' ', '\\'', '\\\\', 'é', '\\u{7}', '\\n'>\n"
                                          "1 d::CFGBuilder\n");
}

TEST(what_is_not_rust_or_has_no_end_stays_as_it_is)
{
    /* A path within itself, and binders of 2^59 lifetimes, shown and hidden. */
    static const char *const symbols[] = {"_RNvB_1a", "_RINvC1a1bFGzzzzzzzzzz_EuE",
                                          "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f", "_RNvC1a9b",
                                          "_Rb_tree_insert"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        SAVE("a.log", {symbols[i], NULL});
        assert_contains(rows_of("a.log"), symbols[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_and_clones_count_as_their_function),
        cmocka_unit_test(other_functions_stay_apart),
        cmocka_unit_test(a_stub_is_demangled),
        cmocka_unit_test(shared_code_shows_its_other_names_everywhere),
        cmocka_unit_test(aliases_are_no_other_functions),
        cmocka_unit_test(the_golden_log_has_all_that_is_said_about_code),
        cmocka_unit_test(names_that_differ_are_never_shortened_alike),
        cmocka_unit_test(many_instances_of_one_template_are_not_compared_in_pairs),
        cmocka_unit_test(rust_names_that_libiberty_gets_wrong_are_mended),
        cmocka_unit_test(what_is_not_rust_or_has_no_end_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
