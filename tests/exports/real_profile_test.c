/* Exports and diffs of real recordings: the test profiles itself. */
#include "exports/tools.h"
#include "support/scratch.h"

#include <prof/prof.h>

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define EXPORT PROF_PROGRAM " export one.log --format "

enum { ROUNDS = 100 * 1000 * 1000 };

enum { STIR_LINE = __LINE__ + 1 };
__attribute__((always_inline)) static inline uint64_t stir(uint64_t value, uint64_t rounds)
{
    for (uint64_t i = 0; i < rounds; i++) {
        value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9U + i;
    }
    return value;
}

static volatile uint64_t result = 1;

enum { CALL_LINE = __LINE__ + 3 };
__attribute__((noinline)) static void improved(uint64_t rounds)
{
    result = stir(result, rounds);
}

__attribute__((noinline)) static void unchanged(uint64_t rounds)
{
    result += stir(result, rounds);
}

static void record(const char *path, uint64_t improved_rounds)
{
    volatile uint64_t rounds[] = {improved_rounds, ROUNDS / 2}; /* or the functions are cloned */
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(prof_enable(fd, NULL), 0);
    improved(rounds[0]);
    unchanged(rounds[1]);
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
}

static int record_both(void **state)
{
    int error = scratch_enter(state);
    record("three.log", 6 * ROUNDS);
    record("one.log", 2 * ROUNDS);
    return error;
}

static uint64_t number_from(const char *command)
{
    return strtoull(run_ok("%s", command), NULL, 10);
}

TEST(totals_agree_to_the_nanosecond)
{
    skip_unless("go version && command -v callgrind_annotate && test -d " NODE_MODULES);
    static const char *const commands[] = {
        EXPORT "pprof >out && " GO_PPROF "-unit=ns -top out | sed -n 's/.*Total samples = //p'",
        EXPORT "callgrind >out && callgrind_annotate out | grep TOTALS | tr -d ,",
        EXPORT "speedscope >out && node " TEST_SOURCE_DIR "/exports/speedscope_to_folded.js out | "
               "awk '!/^#/ { ns += $NF } END { printf \"%.0f\", ns }'",
        EXPORT "firefox >out.json && node -p 'require(\"./out.json\").threads.flatMap(thread => "
               "thread.samples.weight).reduce((ns, ms) => ns + Math.round(ms * 1e6), 0)'",
    };
    uint64_t folded_ns =
        number_from(EXPORT "folded | awk '{ ns += $NF } END { printf \"%.0f\", ns }'");
    assert_true(folded_ns > 0);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_int_equal(number_from(commands[i]), folded_ns);
    }
}

TEST(pprof_gets_inlined_calls_and_lines)
{
    skip_unless("go version && " HAS_LIBDW);
    run_ok(EXPORT "pprof >out");
    const char *top = run_ok(GO_PPROF "-top out");
    assert_contains(top, "File: real_profile_test\nBuild ID: ");
    assert_contains(top, "  stir (inline)\n");
    assert_lacks(run_ok(GO_PPROF "-top -noinlines out"), "stir");

    char lines[100];
    snprintf(lines, sizeof lines, "real_profile_test.c:%d\n", CALL_LINE);
    assert_contains(run_ok(GO_PPROF "-top -lines out | grep improved"), lines);
    snprintf(lines, sizeof lines, " s=%d", STIR_LINE);
    assert_contains(run_ok(GO_PPROF "-raw out | grep stir"), lines);
}

TEST(callgrind_gets_lines)
{
    skip_unless("command -v callgrind_annotate && " HAS_LIBDW);
    const char *has_cost = "callgrind_annotate out | grep '^ *[1-9]'";
    assert_contains(run_ok(EXPORT "callgrind >out && %s", has_cost), "result = stir(result");
    assert_contains(run_ok(EXPORT "callgrind --inlines >out && %s", has_cost), "(value >> 29)");
}

TEST(a_function_made_three_times_faster_is_the_top_line)
{
    const char *top_line = run_ok(PROF_PROGRAM " diff three.log one.log | sed -n 4p");
    assert_contains(top_line, "  improved\n");
    assert_int_equal(top_line[strspn(top_line, " ")], '-');
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_agree_to_the_nanosecond),
        cmocka_unit_test(pprof_gets_inlined_calls_and_lines),
        cmocka_unit_test(callgrind_gets_lines),
        cmocka_unit_test(a_function_made_three_times_faster_is_the_top_line),
    };
    return cmocka_run_group_tests(tests, record_both, scratch_leave);
}
