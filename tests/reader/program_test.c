/* The prof program's frame and text views, as a user meets them. */
#include "support/command.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

#define PROF PROF_PROGRAM " "
#define GOLDEN " '" TEST_SOURCE_DIR "/golden/version1.log'"
#define HOSTILE "\033]0;x\a\"\n\r\xff\xc2\x9b\xe2\x80\xae"

static void save_stacks(const char *path, const char *const *stacks, size_t count)
{
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    for (size_t i = 0; i < count; i++) {
        test_sample(recording, stacks[i], 1000 * (count - i));
    }
    test_recording_end(recording);
    test_log_save(&log, path);
}

static void assert_fails(const char *arguments, int status, const char *message)
{
    const struct command_result *result = run(PROF "%s", arguments);
    assert_contains(result->err, message);
    assert_int_equal(result->status, status);
}

TEST(a_report_is_headed_by_what_it_can_be_trusted_for)
{
    const char *report = run_ok(PROF "report" GOLDEN);
    assert_contains(report, "CPU time      33.5 ms in 2 recordings\n"
                            "Samples       5 at 238 Hz, 61.9% in whole stacks\n"
                            "Lost          12.0 ms (35.8%): the thread's ring was full\n"
                            "Unsampled     500 us (1.5%): the sampling signal was blocked\n"
                            "Profiler      300 us in libprof's own threads, not counted above\n"
                            "Note          sampled at 100 Hz, not at the 250 Hz asked for: perf");
    assert_contains(report, "  12.0 ms  35.8%    12.0 ms  35.8%  parse  app\n");
    assert_contains(report, "update  app.lua:3\n");
    assert_lacks(report, "pthread_mutex_lock");
    assert_contains(run_ok(PROF "report --wall" GOLDEN), "250.0 ms  88.2%  pthread_mutex_lock");
}

TEST(trees_callers_and_groups)
{
    assert_contains(run_ok(PROF "report --tree" GOLDEN),
                    "  13.0 ms  38.8%          0   0.0%    main  app\n"
                    "  12.0 ms  35.8%    12.0 ms  35.8%      parse  app\n");
    assert_contains(run_ok(PROF "report --callers parse" GOLDEN),
                    "parse  app\n  12.0 ms  35.8%    main  app\n");
    assert_contains(run_ok(PROF "report --by thread" GOLDEN),
                    "  20.5 ms  61.2%  worker (101)\n  13.0 ms  38.8%  renamed (100)\n");
    assert_contains(run_ok(PROF "report --by recording" GOLDEN),
                    "  33.5 ms 100.0%  outer (1)\n   1.0 ms   3.0%  inner (2)\n");
    const char *report = run_ok(PROF "report -n 1" GOLDEN);
    assert_contains(report, "--limit 0");
    assert_lacks(report, "recurse");
    assert_lacks(run_ok(PROF "report --tree --min-share 5%%" GOLDEN), "update");
}

TEST(json_has_the_same_numbers)
{
    assert_string_equal(
        run_ok(PROF "info --json" GOLDEN " | jq -c '[.recordings, .samples, .cpu_ns, .lost_ns, "
                    ".unsampled_ns, .damaged_bytes, .wait_ns, .recording_list[1].cpu_ns]'"),
        "[2,5,21000000,12000000,500000,0,250000000,1000000]\n");
    assert_string_equal(run_ok(PROF "report --json" GOLDEN
                                    " | jq -c '[.total_ns, ([.functions[].self_ns] | add)]'"),
                        "[33500000,33500000]\n");
    assert_string_equal(run_ok(PROF
                               "report --json --by label:route" GOLDEN
                               " | jq -c '.groups[1] | [.name, .total_ns, .functions[0].name]'"),
                        "[\"home\",1000000,\"app+0x4b0\"]\n");
}

TEST(untrusted_names_stay_text)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    strcpy(header.command, "c" HOSTILE);
    struct test_recording *recording = test_recording_begin(&log, "r" HOSTILE, &header);
    test_set_thread(recording, 5, HOSTILE);
    test_set_tags(recording, "g" HOSTILE, "k=" HOSTILE);
    test_sample(recording, "main;lua:f\033[2J\a\"\n\r\xff\xc2\x9b\xe2\x80\xae", 1000);
    test_event(recording, NULL, (struct log_event){.type = RECORD_NOTE, .note = {2, 0, HOSTILE}});
    test_recording_end(recording);
    test_log_save(&log, "hostile.log");

    static const char *const views[] = {
        "report",
        "report --tree",
        "report --lines",
        "report --callers f",
        "report --callers x",
        "report --by thread",
        "report --by region",
        "report --by label:k",
        "report --by process",
        "report --by recording",
        "report --region x",
        "report --thread x",
        "info",
        "dump",
        "annotate f",
        "export --format folded",
    };
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const char *text = run(PROF "%s hostile.log 2>&1", views[i])->out;
        assert_contains(text, "\\x07");
        assert_contains(text, "\\x0a\\x0d\\xff\\u009b\\u202e");
        for (const char *at = text; *at; at++) {
            assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
        }
    }
    assert_string_equal(run_ok(PROF "report --json hostile.log | jq -j '.functions[0].name'"),
                        "f\033[2J\a\"\n\r\xef\xbf\xbd\xc2\x9b\xe2\x80\xae");
    run_ok(PROF "info --json hostile.log | jq -e '.recording_list[0].name'");
}

TEST(cxx_names_are_demangled_and_found_without_their_parameters)
{
    const char *stacks[] = {"main;_ZN3app5parseEPKci", "main;_ZN3app5parseEd", "main;f"};
    save_stacks("cxx.log", stacks, COUNT_OF(stacks));
    assert_string_equal(run_ok(PROF "export --format folded cxx.log"),
                        "main;app::parse(char const*, int) 3000000\n"
                        "main;app::parse(double) 2000000\n"
                        "main;f 1000000\n");
    assert_contains(run_ok(PROF "report --callers parse cxx.log"), "app::parse(double)");
    assert_fails("report --callers app:: cxx.log", 1, "part of several names");
    assert_fails("report --callers mian cxx.log", 1, "did you mean 'main'?");
}

TEST(long_names_are_shortened_in_text_only)
{
    const char *stacks[] = {"_ZNSt6vectorIiSaIiEE17_M_realloc_insertIJRKiEEEvN9__gnu_cxx17__normal_"
                            "iteratorIPiS1_EEDpOT_"};
    save_stacks("long.log", stacks, 1);
    assert_contains(run_ok(PROF "report long.log"),
                    "void std::vector<...>::_M_realloc_insert<...>(...)  app");
    assert_contains(run_ok(PROF "report --full-names long.log"), "std::allocator<int>");
    assert_contains(run_ok(PROF "diff --all long.log long.log"), "_M_realloc_insert<...>(...)\n");
    assert_contains(run_ok(PROF "diff --all --full-names long.log long.log"), "std::allocator");
    assert_contains(run_ok(PROF "report --json long.log"), "std::allocator");
    run_ok(PROF "report --callers 'void std::vector<...>::_M_realloc_insert<...>(...)' long.log");
    run_ok(PROF "report --callers _M_realloc_insert long.log");
}

TEST(rust_names_are_demangled_and_endless_names_are_not)
{
    if (!HAS_LIBIBERTY) {
        skip_because("built without libiberty");
    }
    /* Each parameter holds the one before it twice. */
    char bomb[512] = "_Z1f1A1BIS_S_E";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
        snprintf(strchr(bomb, '\0'), sizeof bomb - strlen(bomb), "S0_IS%c_S%c_E", *digit, *digit);
    }
    const char *stacks[] = {"_ZN3app12Map$LT$T$GT$6insert17h0123456789abcdefE",
                            "_RNvNtCs1234_7mycrate3foo3bar", bomb};
    save_stacks("rust.log", stacks, COUNT_OF(stacks));
    assert_contains(run_ok(PROF "export --format folded rust.log"),
                    "app::Map<T>::insert 3000000\nmycrate::foo::bar 2000000\n_Z1f1A1B");
}

TEST(merge_keeps_only_what_passes_and_still_counts_once)
{
    run_ok(PROF "merge -o worker.log --thread worker" GOLDEN);
    run_ok(PROF "merge --region request" GOLDEN " >request.log");
    assert_string_equal(
        run_ok(PROF "export --format folded worker.log"),
        "[lost] 12000000\n[truncated];recurse;recurse 8000000\n[unsampled] 500000\n");
    assert_int_equal(run("grep -q -e parse -e home worker.log")->status, 1);
    assert_string_equal(run_ok(PROF "info --json worker.log request.log" GOLDEN " | jq .samples"),
                        "5\n");
    assert_fails("merge -o none.log --recording 9" GOLDEN, 1, "no recording to write");
    assert_int_not_equal(run("ls none.log*")->status, 0);
}

TEST(an_input_is_never_overwritten)
{
    run_ok("cp" GOLDEN " a.log && ln -sf a.log link && rm -rf d && mkdir d && "
           "cp a.log d/prof-20260131T120000.000Z-100-000001.open");
    assert_fails("report -o a.log a.log", 1, "one of the logs being read");
    assert_fails("merge -o link ./a.log", 1, "one of the logs being read");
    assert_fails("dump -o a.log - <a.log", 1, "one of the logs being read");
    assert_fails("dump a.log >>a.log", 1, "one of the logs being read");
    assert_fails("info -o d/prof-*.open d", 1, "one of the logs being read");
    run_ok("cmp a.log" GOLDEN " && cmp a.log d/prof-*");
}

TEST(a_failure_leaves_the_old_output_and_is_reported)
{
    run_ok("echo old >out.txt && echo text >text.log");
    assert_fails("report -o out.txt text.log", 1, "is a text file");
    assert_string_equal(run_ok("cat out.txt*"), "old\n");
    assert_fails("report -o missing/out.txt" GOLDEN, 1, "cannot write missing/out.txt");
    assert_fails("report" GOLDEN " >/dev/full", 1, "No space left");
    assert_contains(run_ok(PROF "report -o out.txt" GOLDEN " && cat out.txt"), "parse");
}

TEST(a_closed_pipe_is_quiet)
{
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    for (int i = 0; i < 20000; i++) {
        test_sample(recording, "main;work", 1);
    }
    test_recording_end(recording);
    test_log_save(&log, "long.log");
    assert_string_equal(run(PROF "dump long.log | head -1")->err, "");
    assert_string_equal(run("trap '' PIPE; " PROF "dump long.log | head -1")->err, "");
}

TEST(a_slow_read_shows_progress_on_a_terminal_only)
{
    run_ok("cp" GOLDEN " a.log");
    assert_string_equal(run("(cat a.log; sleep 0.7; cat a.log) | " PROF "info -")->err, "");
    /* The input trickles on until the screen shows progress. */
    const char *screen = run_ok(
        "TERM=xterm script -qfec 'for i in $(seq 100); do cat a.log; grep -q read[i]ng screen && "
        "break; sleep 0.2; done | " PROF "info -' screen");
    assert_contains(screen, "prof: reading, ");
    assert_contains(screen, "\033[KCPU time");
}

TEST(odd_file_names_and_the_default_log_are_read)
{
    assert_fails("report", 2, "there is no prof.log here");
    run_ok("cp" GOLDEN " prof.log && cp prof.log './-a b\n%%s.gz'");
    assert_contains(run_ok(PROF "report"), "parse");
    assert_contains(run_ok(PROF "report -- '-a b\n%%s.gz'"), "parse");
}

TEST(every_command_has_help_with_an_example)
{
    char *names =
        strdup(run_ok(PROF "--help | sed -n '/^Commands/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'"));
    assert_contains(names, "report\n");
    for (char *name = strtok(names, "\n"); name; name = strtok(NULL, "\n")) {
        const char *example = strstr(run_ok(PROF "%s --help", name), "\nExample:\n");
        require(example);
        assert_contains(example, name);
    }
    free(names);
    assert_contains(run_ok(PROF "help dump"), "Usage: prof dump");
    assert_contains(run_ok(PROF "--version"), "prof 0.");
}

TEST(wrong_usage_is_named_and_has_status_2)
{
    assert_fails("", 2, "Usage:");
    assert_fails("reprot", 2, "did you mean 'report'?");
    assert_fails("report --treee", 2, "did you mean --tree?");
    assert_fails("report -x", 2, "no option -x");
    assert_fails("report --region", 2, "--region needs an argument");
    assert_fails("report --tree=1", 2, "--tree takes no argument");
    assert_fails("report --tree --lines", 2, "choose one");
    assert_fails("report --by colour" GOLDEN, 2, "cannot group by 'colour'");
    assert_fails("report --from soon" GOLDEN, 2, "'soon' is not a time");
    assert_fails("report -n many" GOLDEN, 2, "--limit takes a number");
    assert_fails("report --min-share nan" GOLDEN, 2, "takes a percentage");
    assert_fails("annotate", 2, "name a function");
    assert_fails("report missing.log", 1, "cannot open missing.log");
    assert_fails("report --region x" GOLDEN, 0, "the regions are: request, query");
}

TEST(a_forgotten_argument_is_not_taken_from_what_follows)
{
    assert_fails("record --listen -- true", 2, "--listen needs an argument");
    assert_fails("record --listen --wall true", 2, "--listen needs an argument");
    assert_fails("report -o --limit=3" GOLDEN, 2, "--output needs an argument");
    assert_fails("report --region -o out" GOLDEN, 2, "--region needs an argument");
    assert_fails("report --region=--wall" GOLDEN, 0, "no region matches '--wall'");
    assert_fails("report --region -x -o -" GOLDEN, 0, "no region matches '-x'");
}

TEST(an_empty_answer_is_blamed_on_its_cause_alone)
{
    save_stacks("cpu.log", (const char *[]){"main"}, 1);
    assert_fails("diff --wall cpu.log" GOLDEN, 0, "cpu.log has no time to compare");
    assert_lacks(run(PROF "report --wall --from 0s cpu.log")->err, "time range");
    assert_lacks(run(PROF "report --stalls 1s --process x" GOLDEN)->err, "--wall");
    assert_fails("report --stalls 1s cpu.log", 1, "--wall");
    assert_fails("annotate --source-dir missing parse" GOLDEN, 1,
                 "source files in missing: No such");
    assert_fails("report --by colour" GOLDEN, 2, "prof report --help");
}

TEST(a_finished_command_is_not_named_after_its_last_child)
{
    struct test_log log = {0};
    struct test_recording *parent = test_recording_begin(&log, "", NULL);
    test_sample(parent, "main", 9000);
    test_flush(parent);
    struct log_header header = test_header();
    header.process_key++;
    header.pid++;
    test_recording_end(test_recording_begin(&log, "", &header));
    test_recording_end(parent);
    test_log_save(&log, "family.log");
    assert_contains(run_ok(PROF "top family.log"), "== app (pid 100): ended");
}

TEST(a_filter_of_top_that_matches_nothing_says_what_there_is)
{
    assert_contains(run_ok(PROF "top --region x" GOLDEN),
                    "Nothing matches. The regions are: request, query\n");
    assert_contains(run_ok(PROF "top --region request --thread x" GOLDEN), "worker");
    assert_contains(run_ok(PROF "top --label x" GOLDEN), "route=home");
    assert_contains(run_ok(PROF "top --region request --search nowhere" GOLDEN),
                    "Nothing matches.\n");
}

TEST(an_interruption_leaves_no_draft)
{
    assert_string_equal(run_ok("mkdir drafts && mkfifo slow && exec 3<>slow; " PROF
                               "merge -o drafts/out slow & "
                               "until test -e drafts/out.*; do sleep 0.01; done; "
                               "kill $!; wait $!; echo $?; ls drafts"),
                        "143\n");
}

TEST(a_label_of_any_key_comes_back_from_the_json_of_stalls)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_WALL;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    test_set_tags(recording, "", "a\"b\\\n=1");
    test_wait(recording, "main;poll", 2000000);
    test_recording_end(recording);
    test_log_save(&log, "key.log");
    assert_string_equal(
        run_ok(PROF "report --stalls 1s --json key.log | jq -j '.stalls[0].labels | keys[0]'"),
        "a\"b\\\n");
}

TEST(a_pattern_means_the_same_in_every_command)
{
    static const char *const commands[] = {"report", "dump", "export -f folded", "top -n 1"};
    static const char *const filters[] = {
        "--thread 'w*'", "--thread 'w[1]' --thread 'w2'", "--region 'j?b'", "--label 'k*=v*'",
        "--label 'k*'",
    };
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    test_sample(recording, "left_out", 1000);
    test_set_tags(recording, "job", "key=value");
    test_set_thread(recording, 101, "w[1]");
    test_sample(recording, "first_taken", 1000);
    test_set_thread(recording, 102, "w2");
    test_sample(recording, "second_taken", 1000);
    test_recording_end(recording);
    test_log_save(&log, "patterns.log");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        for (size_t j = 0; j < COUNT_OF(filters); j++) {
            const char *text = run_ok(PROF "%s %s patterns.log", commands[i], filters[j]);
            assert_contains(text, "first_taken");
            assert_contains(text, "second_taken");
            assert_lacks(text, "left_out");
        }
    }
}

TEST(a_recursion_hides_no_caller)
{
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    test_sample(recording, "main;even;odd;even;odd;even", 3000);
    test_sample(recording, "main;even;even;print", 2000);
    test_sample(recording, "main;other", 1000);
    test_recording_end(recording);
    test_log_save(&log, "mutual.log");
    assert_string_equal(run_ok(PROF
                               "report --json --callers even mutual.log | jq -r '.functions[] | "
                               "\"\\(.depth) \\(.name) \\(.total_ns / 1e6) \\(.self_ns / 1e6)\"'"),
                        "0 even 5 3\n1 main 5 0\n1 odd 3 0\n2 even 3 0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_is_headed_by_what_it_can_be_trusted_for),
        cmocka_unit_test(trees_callers_and_groups),
        cmocka_unit_test(json_has_the_same_numbers),
        cmocka_unit_test(untrusted_names_stay_text),
        cmocka_unit_test(cxx_names_are_demangled_and_found_without_their_parameters),
        cmocka_unit_test(long_names_are_shortened_in_text_only),
        cmocka_unit_test(rust_names_are_demangled_and_endless_names_are_not),
        cmocka_unit_test(merge_keeps_only_what_passes_and_still_counts_once),
        cmocka_unit_test(an_input_is_never_overwritten),
        cmocka_unit_test(a_failure_leaves_the_old_output_and_is_reported),
        cmocka_unit_test(a_closed_pipe_is_quiet),
        cmocka_unit_test(a_slow_read_shows_progress_on_a_terminal_only),
        cmocka_unit_test(odd_file_names_and_the_default_log_are_read),
        cmocka_unit_test(every_command_has_help_with_an_example),
        cmocka_unit_test(wrong_usage_is_named_and_has_status_2),
        cmocka_unit_test(a_forgotten_argument_is_not_taken_from_what_follows),
        cmocka_unit_test(an_empty_answer_is_blamed_on_its_cause_alone),
        cmocka_unit_test(a_finished_command_is_not_named_after_its_last_child),
        cmocka_unit_test(a_filter_of_top_that_matches_nothing_says_what_there_is),
        cmocka_unit_test(an_interruption_leaves_no_draft),
        cmocka_unit_test(a_label_of_any_key_comes_back_from_the_json_of_stalls),
        cmocka_unit_test(a_pattern_means_the_same_in_every_command),
        cmocka_unit_test(a_recursion_hides_no_caller),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
