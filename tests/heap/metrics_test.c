/* The heap's metrics in every command, on a log whose content is known. */
#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#define PROF PROF_PROGRAM " "
#define FOLDED PROF "export -f folded "

static void allocate(struct test_recording *recording, uint64_t second, uint64_t number,
                     const char *stack, uint64_t size, uint64_t bytes)
{
    recording->time_us = second * 1000000;
    recording->number = number;
    test_event(recording, stack, (struct log_event){RECORD_ALLOCATION, .block = {size, bytes}});
}

static void add(struct test_recording *recording, uint64_t second, uint64_t number,
                struct log_event event)
{
    recording->time_us = second * 1000000;
    recording->number = number;
    test_event(recording, NULL, event);
}

/* A cache grows, and a buffer comes and goes. The free of block 4 is missing, and the census of the
 * second segment makes up for that. */
static int write_log(void **state)
{
    int result = scratch_enter(state);
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_HEAP;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    add(recording, 0, 1, (struct log_event){RECORD_CENSUS});
    test_sample(recording, "main;work", 4000);
    test_set_tags(recording, "request", "route=a");
    allocate(recording, 1, 1, "main;cache", 100, 1000);
    test_set_tags(recording, "", "route=b");
    allocate(recording, 2, 2, "main;buffer", 50000, 50000);
    add(recording, 2, 0, (struct log_event){RECORD_MEMORY, .memory = {900000, 800000, 51000}});
    add(recording, 3, 2, (struct log_event){RECORD_FREE});
    allocate(recording, 4, 3, "main;cache", 2000, 4000);
    allocate(recording, 4, 4, "main;buffer", 300, 300);
    test_end_segment(recording);
    test_log_save(&log, "1.log");

    recording->time_us = 5000000;
    recording->number = 3;
    test_event(recording, "main;cache",
               (struct log_event){RECORD_ALLOCATION, .block = {2000, 4000, true, 1000000000}});
    test_set_tags(recording, "request", "route=a");
    recording->number = 1;
    test_event(recording, "main;cache",
               (struct log_event){RECORD_ALLOCATION, .block = {100, 1000, true, 4000000000}});
    add(recording, 5, 5, (struct log_event){RECORD_CENSUS});
    recording->number = 3;
    test_sample(recording, "main;work", 4000);
    add(recording, 6, 0, (struct log_event){RECORD_MEMORY, .memory = {700000, 600000, 5000}});
    test_recording_end(recording);
    test_log_save(&log, "2.log");
    run_ok("cat 1.log 2.log >prof.log");
    return result;
}

TEST(each_metric_has_its_own_answer)
{
    assert_string_equal(run_ok(FOLDED), "main;work 8000000\n");
    assert_string_equal(run_ok(FOLDED "--metric live"), "main;cache 5000\n");
    assert_string_equal(run_ok(FOLDED "--metric peak"), "main;buffer 50000\nmain;cache 1000\n");
    assert_string_equal(run_ok(FOLDED "--metric allocated"),
                        "main;buffer 50300\nmain;cache 5000\n");
    assert_string_equal(run_ok(FOLDED "--metric Allocations"), "main;cache 12\nmain;buffer 2\n");
}

TEST(segments_stand_alone_and_come_in_any_order)
{
    assert_string_equal(run_ok(FOLDED "--metric live 2.log"), "main;cache 5000\n");
    assert_string_equal(run_ok(FOLDED "--metric live 2.log 1.log"), "main;cache 5000\n");
    assert_string_equal(run_ok(FOLDED "--metric allocated 2.log"), "");
}

TEST(filters_choose_among_the_blocks)
{
    assert_string_equal(run_ok(FOLDED "--metric live --region request"), "main;cache 1000\n");
    assert_string_equal(run_ok(FOLDED "--metric live --label route=b"), "main;cache 4000\n");
    assert_string_equal(run_ok(FOLDED "--metric live --to 1.5s"), "main;cache 1000\n");
    assert_string_equal(run_ok(FOLDED "--metric live --from 4.2s --to 4.5s"),
                        "main;cache 5000\nmain;buffer 300\n");
    assert_string_equal(run_ok(FOLDED "--metric peak --from 3.5s"),
                        "main;cache 5000\nmain;buffer 300\n");
    assert_string_equal(run_ok(FOLDED "--metric allocated --from 1.5s --to 3s"),
                        "main;buffer 50000\n");
}

/* 1.96 times the root of 1000 * 900 + 4000 * 2000 is 5847. */
TEST(reports_show_the_error)
{
    const char *report = run_ok(PROF "report --metric live --by label:route");
    assert_contains(report, "Live memory   4.9 KiB +/- 5.7 KiB, from 2 samples");
    assert_contains(report, "   3.9 KiB  80.0%     5.4 KiB  b\n");
    assert_contains(run_ok(PROF "report --metric live --tree --json"),
                    "\"total_error_bytes\": 5847");
    assert_contains(run_ok(PROF "report --metric live --callers cache"), "5.7 KiB    main");
    assert_contains(run(PROF "annotate --metric peak buffer")->out, "48.8 KiB");
}

TEST(top_shows_a_level_or_a_sum)
{
    assert_contains(run_ok(PROF "top --metric live prof.log"), "4.9 KiB live, by");
    assert_contains(run_ok(PROF "top --metric peak prof.log"), "49.8 KiB at the peak");
    assert_contains(run_ok(PROF "top --metric allocations prof.log"), "14 allocations in all");
}

TEST(diff_shows_growth_within_a_log_and_between_logs)
{
    const char *growth = run_ok(PROF "diff --metric live --since 1.5s --to 2.5s prof.log");
    assert_contains(growth, "Live memory: 1000 bytes before, 49.8 KiB after");
    assert_contains(growth, "48.8 KiB  buffer");
    assert_contains(growth, "+48.8 KiB +/- 5 bytes"); /* the cache's error is in both */
    assert_contains(run_ok(PROF "diff --metric live --json 1.log 2.log"), "\"before_bytes\": 5300");
    assert_int_equal(run(PROF "diff --since 1s prof.log")->status, 2);
}

TEST(exports_have_their_units)
{
    assert_contains(run_ok(PROF "export -f speedscope --metric live"), "\"unit\":\"bytes\"");
    assert_contains(run_ok(PROF "export -f firefox --metric live"), "\"weight\":[1000,4000]");
    assert_contains(run_ok(PROF "export -f callgrind --metric peak"),
                    "events: peak_bytes\nsummary: 51000");
}

TEST(go_reads_all_four_sample_types)
{
    skip_unless("go tool pprof -h");
    run_ok(PROF "export --metric live -o heap.pb.gz");
    const char *raw = run_ok("go tool pprof -symbolize=none -raw heap.pb.gz | tr -s ' '");
    assert_contains(
        raw, "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt]");
    assert_contains(raw, " 10 1000 10 1000: ");
    assert_contains(raw, " 2 50300 0 0: ");
}

TEST(a_part_that_is_cut_out_keeps_the_blocks_from_before_it)
{
    run_ok(PROF "merge --from 1.5s --to 2.5s -o part.log");
    assert_string_equal(run_ok(FOLDED "--metric live part.log"),
                        "main;buffer 50000\nmain;cache 1000\n");
    assert_string_equal(run_ok(FOLDED "--metric allocated part.log"), "main;buffer 50000\n");
}

TEST(a_metric_that_cannot_be_meant_is_refused)
{
    assert_contains(run(PROF "report --metric liv")->err, "did you mean 'live'");
    assert_contains(run(PROF "report --metric live --wall")->err, "choose one metric");
    assert_int_equal(run(PROF "report --metric live --stalls 1s")->status, 2);
    assert_int_equal(run(PROF "report --metric live --mode user")->status, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_metric_has_its_own_answer),
        cmocka_unit_test(segments_stand_alone_and_come_in_any_order),
        cmocka_unit_test(filters_choose_among_the_blocks),
        cmocka_unit_test(reports_show_the_error),
        cmocka_unit_test(top_shows_a_level_or_a_sum),
        cmocka_unit_test(diff_shows_growth_within_a_log_and_between_logs),
        cmocka_unit_test(exports_have_their_units),
        cmocka_unit_test(go_reads_all_four_sample_types),
        cmocka_unit_test(a_part_that_is_cut_out_keeps_the_blocks_from_before_it),
        cmocka_unit_test(a_metric_that_cannot_be_meant_is_refused),
    };
    return cmocka_run_group_tests(tests, write_log, scratch_leave);
}
