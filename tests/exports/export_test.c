/* prof export, as far as no other tool is needed. */
#include "exports/logs.h"
#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#include <unistd.h>

#define EXPORT PROF_PROGRAM " export "

static const char *const formats[] = {"folded",     "pprof",   "html",     "trace",
                                      "speedscope", "firefox", "callgrind"};

/* Unpacked and without zero bytes, so that any format can be searched as text. */
static const char *export_as_text(const char *format, const char *arguments)
{
    return run_ok(EXPORT "--format %s %s >out && gzip -dcf out | tr -d '\\0'", format, arguments);
}

TEST(folded_stacks_are_exact)
{
    assert_string_equal(run_ok(EXPORT "--format folded shop.log | LC_ALL=C sort"), SHOP_FOLDED);
}

TEST(the_output_file_can_choose_the_format)
{
    assert_contains(run_ok(EXPORT "-o a.html shop.log && head -1 a.html"), "<!DOCTYPE html>");
    run_ok(EXPORT "-o a.pb.gz shop.log && gzip -t a.pb.gz");
    assert_contains(run_ok(EXPORT "-f folded -o b.html shop.log && cat b.html"), "main;handle");
}

TEST(a_missing_or_mistyped_format_is_explained)
{
    const struct command_result *result = run(EXPORT "-o a.json shop.log");
    assert_int_equal(result->status, 2);
    assert_contains(result->err, "html, folded, pprof, speedscope, firefox, trace or callgrind");

    result = run(EXPORT "--format speedscop shop.log");
    assert_int_equal(result->status, 2);
    assert_contains(result->err, "did you mean 'speedscope'?");
}

TEST(every_format_takes_every_shape_of_log)
{
    write_deep_log("deep.log");
    run_ok("head -c 1500 shop.log >cut.log && cat cut.log before.log >damaged.log");
    static const char *const inputs[] = {
        "empty.log", "deep.log", "damaged.log", "--wall shop.log", "--script-only - <shop.log",
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (size_t j = 0; j < COUNT_OF(inputs); j++) {
            run_ok(EXPORT "--format %s %s >out", formats[i], inputs[j]);
        }
    }
}

TEST(a_failed_export_leaves_no_file)
{
    run_ok("echo this is no log >text");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        assert_int_equal(run(EXPORT "--format %s -o failed text", formats[i])->status, 1);
        assert_int_equal(access("failed", F_OK), -1);
        const struct command_result *result = run(EXPORT "-f %s shop.log >/dev/full", formats[i]);
        assert_int_equal(result->status, 1);
        assert_contains(result->err, "No space left");
    }
}

TEST(no_format_lets_a_hostile_byte_through)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *text = export_as_text(formats[i], "hostile.log");
        assert_contains(text, "onerror=alert(1)");
        assert_lacks(text, "\x1b[2J");
        assert_lacks(text, "2J\xff");
    }
    assert_lacks(run_ok(EXPORT "--format html hostile.log"), "<img");
    assert_string_equal(run_ok(EXPORT "-f folded hostile.log | tr -dc ';\\n'"), ";\n");
}

TEST(what_is_filtered_out_is_not_in_the_file)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *text = export_as_text(formats[i], "--thread main shop.log");
        assert_contains(text, "handle");
        assert_lacks(text, "inflate");
    }
}

TEST(the_page_says_that_its_log_was_damaged)
{
    run_ok("(cat shop.log; echo junk; cat before.log) >junk.log");
    assert_contains(run_ok(EXPORT "-f html junk.log"), "damaged (5 bytes unreadable");
}

TEST(time_of_no_thread_has_a_named_track)
{
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    encoder_add(&recording->encoder,
                &(struct log_event){.type = RECORD_LOSS,
                                    .time_ns = test_header().start_monotonic_ns,
                                    .weight_us = 1000,
                                    .loss.reason = LOSS_FIRST_UNSAMPLED});
    test_recording_end(recording);
    test_log_save(&log, "process.log");
    assert_contains(export_as_text("speedscope", "process.log"), "\"process (pid 100, tid 0)\"");
    assert_contains(export_as_text("firefox", "process.log"), "\"name\":\"process\"");
}

TEST(a_limit_on_the_size_of_files_is_named_and_the_old_file_stays)
{
    static const char *const commands[] = {"export -f html", "export -f firefox", "dump", "merge"};
    run_ok("mkdir limited && echo old >limited/out");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const struct command_result *result =
            run("ulimit -f 1; " PROF_PROGRAM " %s -o limited/out shop.log", commands[i]);
        assert_int_equal(result->status, 1);
        assert_contains(result->err, "cannot write limited/out: File too large");
        assert_string_equal(run_ok("cd limited && ls && cat out"), "out\nold\n");
        assert_contains(run("ulimit -f 1; " PROF_PROGRAM " %s shop.log >out", commands[i])->err,
                        "cannot write standard output: File too large");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_stacks_are_exact),
        cmocka_unit_test(the_output_file_can_choose_the_format),
        cmocka_unit_test(a_missing_or_mistyped_format_is_explained),
        cmocka_unit_test(every_format_takes_every_shape_of_log),
        cmocka_unit_test(a_failed_export_leaves_no_file),
        cmocka_unit_test(no_format_lets_a_hostile_byte_through),
        cmocka_unit_test(what_is_filtered_out_is_not_in_the_file),
        cmocka_unit_test(the_page_says_that_its_log_was_damaged),
        cmocka_unit_test(time_of_no_thread_has_a_named_track),
        cmocka_unit_test(a_limit_on_the_size_of_files_is_named_and_the_old_file_stays),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
