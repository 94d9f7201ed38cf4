/* Every view of passes, on the log that exports/logs.h describes. */
#include "exports/logs.h"
#include "format/span_buckets.h"
#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#define PROF "TZ=UTC " PROF_PROGRAM
#define SLOW " --region request --slower-than 20ms "

TEST(a_bucket_is_within_two_percent_of_all_that_it_holds)
{
    for (uint32_t bucket = 1; bucket < SPAN_BUCKETS; bucket++) {
        uint64_t first = span_bucket_start(bucket);
        uint64_t last = span_bucket_start(bucket + 1) - 1;
        assert_int_equal(span_bucket_of(first), bucket);
        assert_int_equal(span_bucket_of(last), bucket);
        assert_between(span_bucket_middle(bucket), 0.984 * last, 1.016 * first);
    }
    assert_int_equal(span_bucket_of(UINT64_MAX), SPAN_BUCKETS - 1);
}

TEST(regions_are_nested_beside_their_cpu_time)
{
    const char *text = run_ok(PROF " report --regions passes.log | tr -s ' '");
    assert_contains(text,
                    " 102 540.0 ms 5.3 ms 4.0 ms 40.4 ms 100.0 ms 448.0 ms request (1 unfinished)\n"
                    " 1 36.0 ms 36.0 ms 36.0 ms 36.0 ms 36.0 ms 36.0 ms db\n");
    assert_contains(run_ok(PROF " report --regions" SLOW "passes.log | tr -s ' '"),
                    " 2 140.0 ms 70.0 ms");
}

TEST(slower_than_keeps_what_lies_in_slow_passes)
{
    assert_string_equal(run_ok(PROF " export -f folded" SLOW "passes.log | sort"),
                        "main;handle;parse 4000000\nmain;handle;query 36000000\n");
    /* The wait was logged as 110 ms, and is clipped to its pass. */
    assert_string_equal(run_ok(PROF " export -f folded --wall" SLOW "--thread worker passes.log"),
                        "work;handle;lock 100000000\n");
    assert_string_equal(run_ok(PROF " export -f folded --region db --slower-than 37ms passes.log"),
                        "");
    assert_contains(run_ok(PROF " export -f folded --region request --slower-than 8ms passes.log"),
                    "main;handle;spin 8000000\n");
}

TEST(slower_than_says_what_it_cannot_do)
{
    assert_string_equal(run(PROF " report" SLOW "passes.log")->err, "");
    assert_contains(run(PROF " report --region request --slower-than 100us passes.log")->err,
                    "shorter than 1.0 ms were kept only");
    assert_contains(run(PROF " report" SLOW "shop.log")->err, "record --spans");
    assert_contains(run(PROF " report --slower-than 1s passes.log")->err, "needs a --region");
    assert_contains(run(PROF " report --region x --slower-than 20 passes.log")->err, "'20'");
    assert_contains(run(PROF " report --regions --by module passes.log")->err, "no one module");
    assert_contains(run(PROF " report --metric live" SLOW "passes.log")->err, "metric of time");
    assert_contains(run(PROF " diff --region request --slower-than 1s passes.log")->err,
                    "no pass was");
}

TEST(the_slowest_have_their_waits_and_the_holder)
{
    assert_string_equal(
        run_ok(PROF " report --slowest 2 --wall --region request passes.log"),
        "100.0 ms from 2026-01-31 12:00:00.400  worker (101), region request, route=/cart\n"
        "   100.0 ms  blocked on a mutex in lock < handle < work\n"
        "             held by main (100) in query < handle < main\n\n"
        "40.0 ms from 2026-01-31 12:00:00.400  main (100), region request, route=/search\n"
        "    36.0 ms  running in query < handle < main\n"
        "     4.0 ms  running in parse < handle < main\n");
}

TEST(diff_sets_a_slow_pass_against_another)
{
    const char *text = run_ok(PROF " diff" SLOW "passes.log | tr -s ' '");
    assert_contains(text, "means of 2 slow and 101 other passes");
    assert_contains(text, "CPU time of a pass: 4.0 ms in the others, 20.0 ms in the slow");
    assert_contains(run_ok(PROF " diff --all" SLOW "passes.log | tr -s ' '"), " 0 18.0 ms query\n");
}

TEST(merging_keeps_the_passes_and_counts_them_once)
{
    run_ok(PROF " merge -o merged.log passes.log");
    assert_string_equal(
        run_ok(PROF " dump passes.log >text && " PROF " dump merged.log | diff text -"), "");
    assert_contains(run_ok(PROF " report --regions merged.log passes.log"), " 102 ");
}

static bool refuse(void *context, const uint8_t *chunk, size_t size, bool is_last)
{
    (void)context, (void)chunk, (void)size, (void)is_last;
    return false;
}

TEST(passes_that_a_full_output_refuses_are_shown_as_uncounted)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_SPANS;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    test_set_tags(recording, "request", "");
    struct log_bucket bucket = {span_bucket_of(1000), 70};
    struct log_event counts = {RECORD_SPAN_COUNTS, .counts = {.buckets = &bucket, 1}};
    struct chunk_sink sink = recording->encoder.writer.sink;
    recording->encoder.writer.sink.take = refuse;
    test_event(recording, NULL, counts);
    test_flush(recording);
    test_event(recording, NULL, counts);
    test_event(recording, NULL, (struct log_event){RECORD_SPAN, .span = {1, 30000000}});
    recording->encoder.writer.sink = sink;
    test_recording_end(recording);
    test_log_save(&log, "full.log");
    const char *text = run_ok(PROF " report --regions full.log | tr -s ' '");
    assert_contains(text, "Uncounted 140 passes");
    assert_contains(text, "Not kept 1 pass of up to 30.0 ms");
}

TEST(top_shows_rates_and_percentiles)
{
    assert_contains(
        run_ok(PROF " top --view regions passes.log | tr -s ' '"),
        " 204 4.0 ms 40.4 ms 100.0 ms request\n 2.0 36.0 ms 36.0 ms 36.0 ms request > db\n");
    assert_lacks(run_ok(PROF " top --view flat" SLOW "passes.log"), "spin");
    assert_contains(run_ok(PROF " top --view regions shop.log"), "--spans");
}

TEST(the_trace_and_the_firefox_profile_hold_the_passes)
{
    skip_unless("command -v python3");
    run_ok(PROF " export -o a.trace.json passes.log && " PROF
                " export -o a.firefox.json passes.log");
    assert_string_equal(run_ok("python3 " TEST_SOURCE_DIR "/spans/exported.py"),
                        "trace: 104 passes, 584 ms; parse 404 ms, query 36 ms, spin 8 ms\n"
                        "firefox: 104 passes, 584 ms; db, request\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bucket_is_within_two_percent_of_all_that_it_holds),
        cmocka_unit_test(regions_are_nested_beside_their_cpu_time),
        cmocka_unit_test(slower_than_keeps_what_lies_in_slow_passes),
        cmocka_unit_test(slower_than_says_what_it_cannot_do),
        cmocka_unit_test(the_slowest_have_their_waits_and_the_holder),
        cmocka_unit_test(diff_sets_a_slow_pass_against_another),
        cmocka_unit_test(merging_keeps_the_passes_and_counts_them_once),
        cmocka_unit_test(passes_that_a_full_output_refuses_are_shown_as_uncounted),
        cmocka_unit_test(top_shows_rates_and_percentiles),
        cmocka_unit_test(the_trace_and_the_firefox_profile_hold_the_passes),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
