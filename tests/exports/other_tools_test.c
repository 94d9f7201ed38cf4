/* Each export as its own tool reads it. All must find the times that logs.h gives. */
#include "exports/logs.h"
#include "exports/tools.h"
#include "support/log_builder.h"
#include "support/scratch.h"

#define EXPORT PROF_PROGRAM " export -o out --format "
#define SCRIPTS TEST_SOURCE_DIR "/exports/"
#define NODE_24 NODE_MODULES "/.node24/bin/node "

/* These give lines of "NAME OWN TOTAL". */
#define PPROF_TOP GO_PPROF "-top out >top && awk '$2 ~ /[0-9]%%$/ { print $6, $1, $4 }' top"
#define FIREFOX_TOP NODE_24 SCRIPTS "firefox_functions.js out "

/* It only warns of lines that it cannot read. */
static const char *annotate(const char *options)
{
    const struct command_result *result = run(
        "callgrind_annotate --auto=no --threshold=100 --show-percs=no %s out | tr -s ' '", options);
    assert_string_equal(result->err, "");
    return result->out;
}

TEST(pprof_reads_times_labels_and_mappings)
{
    skip_unless("go version");
    assert_string_equal(run_ok(EXPORT "pprof shop.log && " PPROF_TOP),
                        "parse 600ms 600ms\nquery 400ms 400ms\ntrace 400ms 400ms\n"
                        "walk 200ms 200ms\ninflate 100ms 100ms\n[unsampled] 60ms 60ms\n"
                        "[lost] 40ms 40ms\n[truncated] 0 100ms\nhandle 0 1000ms\nmain 0 1000ms\n"
                        "run 0 400ms\nupdate 0 400ms\nwork 0 600ms\n");
    assert_contains(run_ok("cat top"), "File: app\nBuild ID: deadbeef\nstacks end early in libz");
    assert_contains(run_ok("cat top"), "\nType: cpu\n");
    assert_contains(run_ok("cat top"), "Duration: 1.80s, Total samples = 1800ms (  100%)");
    assert_contains(run_ok(GO_PPROF "-top -sample_index=samples out"), "samples = 425");

    const char *tags = run_ok(GO_PPROF "-tags out");
    assert_contains(tags, "400.0ms (40.00%): request/db\n");
    assert_contains(tags, "600.0ms (60.00%): get\n");
    assert_contains(tags, "800.0ms (44.44%): worker\n");

    const char *raw = run_ok(GO_PPROF "-raw out");
    assert_contains(raw, "samples/count cpu/nanoseconds\n");
    assert_contains(raw, "0x7f0000000108 M=2 inflate");
    assert_contains(raw, "07 M=1 handle"); /* a return address, less one */
    assert_contains(raw, "update app.lua:8 s=3");
    assert_contains(raw, "2: 0x7f0000000000/0x7f0000020000/0x0 /lib/libz.so.1");
}

TEST(pprof_reads_wall_time_hostile_names_and_nothing)
{
    skip_unless("go version");
    assert_contains(run_ok(EXPORT "pprof --wall shop.log && " PPROF_TOP), "poll 1000ms 1000ms\n");
    assert_contains(run_ok("cat top"), "Type: wall\n");
    assert_contains(run_ok("cat top"), "Total samples = 3800ms");

    run_ok(EXPORT "pprof hostile.log");
    assert_contains(run_ok(GO_PPROF "-top out"), "100%  " INERT_NAME "\n");
    assert_contains(run_ok(GO_PPROF "-raw out"),
                    "____:[" INERT_NAME "] region:[" INERT_NAME "] thread:[" INERT_THREAD "]");
    assert_contains(run_ok(EXPORT "pprof empty.log && " GO_PPROF "-top out"), "of 0 total");
}

TEST(speedscope_files_fit_its_schema)
{
    skip_unless("node --version && test -d " NODE_MODULES "/speedscope");
    const char *check = "node " SCRIPTS "speedscope_to_folded.js out >folded";
    run_ok(EXPORT "speedscope shop.log && %s", check);
    assert_string_equal(run_ok("grep -v '^#' folded | LC_ALL=C sort"), SHOP_FOLDED);

    assert_contains(run_ok(EXPORT "speedscope --wall shop.log && %s && cat folded", check),
                    "main;poll 1000000000\n# worker (pid 100, tid 101)\nwork;sleep 1000000000\n");
    assert_string_equal(run_ok(EXPORT "speedscope hostile.log && %s && cat folded", check),
                        "# " INERT_THREAD " (pid 100, tid 100)\nmain;" INERT_NAME " 40000000\n");
}

TEST(the_firefox_profiler_reads_times_by_thread)
{
    skip_unless(NODE_24 "--version");
    run_ok(EXPORT "firefox shop.log && " FIREFOX_TOP "2 >top");
    assert_string_equal(run_ok("LC_ALL=C sort top"), "main: app!handle 0 1000\n"
                                                     "main: app!main 0 1000\n"
                                                     "main: app!parse 600 600\n"
                                                     "main: app!query 400 400\n"
                                                     "worker: [lost] 40 40\n"
                                                     "worker: [truncated] 0 100\n"
                                                     "worker: [unsampled] 60 60\n"
                                                     "worker: app!run 0 400\n"
                                                     "worker: app!walk 200 200\n"
                                                     "worker: app!work 0 600\n"
                                                     "worker: libz.so.1!inflate 100 100\n"
                                                     "worker: trace 400 400\n"
                                                     "worker: update 0 400\n");
    assert_contains(run_ok(EXPORT "firefox --wall shop.log && " FIREFOX_TOP "1"),
                    "main: app!main 0 2000\n");
    assert_contains(run_ok(EXPORT "firefox hostile.log && " FIREFOX_TOP "1"),
                    "!" INERT_NAME " 40 40\n");
}

TEST(callgrind_annotate_reads_own_and_inclusive_times)
{
    skip_unless("command -v callgrind_annotate");
    run_ok(EXPORT "callgrind shop.log");
    assert_contains(annotate(""), "1,800,000,000 PROGRAM TOTALS\n");
    assert_contains(annotate(""), "600,000,000 ???:parse [/bin/app]\n"
                                  "400,000,000 ???:query [/bin/app]\n"
                                  "400,000,000 ???:trace [???]\n"
                                  "200,000,000 ???:walk [/bin/app]\n"
                                  "100,000,000 ???:inflate [/lib/libz.so.1]\n"
                                  " 60,000,000 ???:[unsampled] [???]\n"
                                  " 40,000,000 ???:[lost] [???]\n");

    const char *inclusive = annotate("--inclusive=yes");
    assert_contains(inclusive, "1,000,000,000 ???:main ");
    assert_contains(inclusive, " 400,000,000 app.lua:update ");
    assert_contains(inclusive, " 400,000,000 ???:run ");
    assert_contains(inclusive, " 200,000,000 ???:walk ");

    run_ok(EXPORT "callgrind --wall shop.log");
    assert_contains(annotate(""), "3,800,000,000 PROGRAM TOTALS\n");
    run_ok(EXPORT "callgrind hostile.log");
    assert_contains(annotate(""), "40,000,000 " INERT_NAME ":" INERT_NAME " [" INERT_NAME "]\n");
}

TEST(pprof_has_only_label_keys_that_pyroscope_takes)
{
    skip_unless("go version");
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    test_set_tags(recording, "", "user-id=a,user id=b,2fa=c,__name__=d,thread=e,http.route=f");
    test_sample(recording, "main", 1000);
    test_set_tags(recording, "", "user_id=g");
    test_sample(recording, "main", 1000);
    test_recording_end(recording);
    test_log_save(&log, "keys.log");
    const char *raw = run_ok(EXPORT "pprof keys.log && " GO_PPROF "-raw out");
    assert_contains(raw, " http.route:[f] label_2fa:[c] label___name__:[d] label_thread:[e] "
                         "thread:[main] user_id_2:[a] user_id_3:[b]\n");
    assert_contains(raw, " user_id:[g]\n");
}

TEST(the_firefox_profiler_has_a_process_for_each_program_of_a_pid)
{
    skip_unless(NODE_24 "--version");
    struct test_log log = {0};
    for (uint64_t i = 0; i < 2; i++) {
        struct log_header header = test_header();
        header.process_key += i;
        struct test_recording *recording = test_recording_begin(&log, "", &header);
        test_sample(recording, i ? "after_exec" : "before_exec", 4000);
        test_recording_end(recording);
    }
    test_log_save(&log, "exec.log");
    assert_string_equal(
        run_ok(EXPORT "firefox exec.log && jq -c '[.threads[] | [.pid, .tid, .isMainThread]]' out"),
        "[[\"100\",100,true],[\"100.1\",\"100.1\",true]]\n");
    assert_string_equal(run_ok(FIREFOX_TOP "2"),
                        "main: app!before_exec 4 4\nmain: app!after_exec 4 4\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_reads_times_labels_and_mappings),
        cmocka_unit_test(pprof_reads_wall_time_hostile_names_and_nothing),
        cmocka_unit_test(speedscope_files_fit_its_schema),
        cmocka_unit_test(the_firefox_profiler_reads_times_by_thread),
        cmocka_unit_test(callgrind_annotate_reads_own_and_inclusive_times),
        cmocka_unit_test(pprof_has_only_label_keys_that_pyroscope_takes),
        cmocka_unit_test(the_firefox_profiler_has_a_process_for_each_program_of_a_pid),
    };
    return cmocka_run_group_tests(tests, logs_enter, scratch_leave);
}
