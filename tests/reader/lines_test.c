/* Source lines and inlined calls over a matrix of builds, with llvm-symbolizer as the oracle. */
#include "support/command.h"
#include "support/log_reading.h"
#include "support/scratch.h"
#include "support/test.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define SOURCE TEST_SOURCE_DIR "/reader/programs/inlined.c"

static const char *const function_names[] = {"work", "main"};

static void build(const char *compiler_and_flags)
{
    run_ok("rm -rf app* debug .debug && %s -O2 -Wl,--build-id -o app '%s'", compiler_and_flags,
           SOURCE);
}

static struct log_module describe_app(void)
{
    static char path[PATH_MAX];
    require(realpath("app", path));
    struct log_module module = {.key = 1, .path = path, .end = 1 << 24};
    const char *digits = run_ok("readelf -n app | sed -n 's/.*Build ID: //p'");
    for (; digits[0] != '\n'; digits += 2) {
        require(digits[0] && module.build_id_size < FORMAT_MAX_BUILD_ID);
        char pair[] = {digits[0], digits[1], '\0'};
        module.build_id[module.build_id_size++] = (uint8_t)strtoul(pair, NULL, 16);
    }
    return module;
}

/* Writes app.log with a sample at every address of the functions, and the oracle's view of them. */
static void sample_every_address(bool with_names)
{
    struct log_module module = describe_app();
    struct test_log log = {0};
    struct log_header header = test_header();
    header.start_unix_ns = UINT64_C(4000000000000000000); /* later than the source's last change */
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    FILE *addresses = fopen("addresses", "w");
    require(addresses);
    for (uint32_t i = 0; i < COUNT_OF(function_names); i++) {
        char *rest;
        struct log_function function = {.key = i + 1, .module = &module};
        function.start = strtoull(run_ok("nm -S app | grep ' %s$'", function_names[i]), &rest, 16);
        function.name = with_names ? function_names[i] : NULL;
        for (uint32_t offset = 0, size = (uint32_t)strtoul(rest, NULL, 16); offset < size;
             offset++) {
            bool is_return = offset % 2;
            struct log_frame frame = {&function, offset + is_return, is_return};
            test_event(recording, NULL,
                       (struct log_event){
                           .type = RECORD_SAMPLE, .weight_us = 1000, .stack = {&frame, 1, false}});
            fprintf(addresses, "0x%" PRIx64 "\n", function.start + offset);
        }
    }
    fclose(addresses);
    test_recording_end(recording);
    test_log_save(&log, "app.log");
    run_ok("llvm-symbolizer --inlines --obj=app <addresses | sed 's/:[0-9]*$//' >expected");
}

static prof_reader *open_app_log(unsigned flags, const char *debug_dir)
{
    prof_reader *reader;
    require(prof_reader_open("app.log", flags, &reader) == 0);
    require(!debug_dir || prof_reader_add_debug_dir(reader, debug_dir) == 0);
    return reader;
}

static void assert_agrees_with_oracle(const char *what, const char *debug_dir)
{
    prof_reader *reader = open_app_log(PROF_READ_INLINES, debug_dir);
    FILE *actual = fopen("actual", "w");
    require(actual);
    uint32_t greatest_depth = 0;
    const struct prof_event *event;
    while (prof_reader_next(reader, &event) == PROF_NEXT_EVENT) {
        for (const struct prof_stack *stack = event->stack; stack; stack = stack->caller) {
            const struct prof_frame *frame = stack->frame;
            assert_int_equal(frame->is_inlined, stack->caller != NULL);
            fprintf(actual, "%s\n%s:%" PRIu32 "\n%s", frame->function->name, frame->file,
                    frame->line, stack->caller ? "" : "\n");
            greatest_depth = stack->depth > greatest_depth ? stack->depth : greatest_depth;
        }
    }
    fclose(actual);
    prof_reader_close(reader);
    const struct command_result *result = run("diff -u expected actual");
    if (result->status != 0 || greatest_depth != 3) {
        fail_msg("%s, %" PRIu32 " deep:\n%s", what, greatest_depth, result->out);
    }
}

static void check_build(const char *compiler_and_flags)
{
    build(compiler_and_flags);
    sample_every_address(true);
    assert_agrees_with_oracle(compiler_and_flags, NULL);
}

TEST(every_compiler_linker_and_dwarf_version_agrees)
{
    static const char *const compilers[] = {"gcc", "clang"};
    static const char *const linkers[] = {"bfd", "lld", "mold"};
    static const char *const variants[] = {"-gdwarf-4 -fPIE -pie", "-gdwarf-5 -fPIE -pie",
                                           "-gdwarf-4 -fno-PIE -no-pie",
                                           "-gdwarf-5 -fno-PIE -no-pie"};
    for (size_t c = 0; c < COUNT_OF(compilers); c++) {
        for (size_t l = 0; l < COUNT_OF(linkers); l++) {
            for (size_t v = 0; v < COUNT_OF(variants); v++) {
                char command[128];
                snprintf(command, sizeof command, "%s -fuse-ld=%s %s", compilers[c], linkers[l],
                         variants[v]);
                check_build(command);
            }
        }
    }
}

TEST(link_time_optimisation_and_compressed_sections_agree)
{
    check_build("gcc -g -flto");
    check_build("clang -g -flto -fuse-ld=lld");
    check_build("gcc -g -gz");
}

static void build_stripped(void)
{
    build("gcc -g");
    sample_every_address(false);
    run_ok("mkdir debug && objcopy --only-keep-debug app debug/symbols && strip app");
}

TEST(a_debug_file_is_found_by_its_link)
{
    build_stripped();
    assert_contains(read_to_end(open_app_log(PROF_READ_INLINES, NULL))->stacks, "app+0x");
    run_ok("objcopy --add-gnu-debuglink=debug/symbols app");
    assert_agrees_with_oracle("in a debug directory", "debug");
    run_ok("mv debug .debug");
    assert_agrees_with_oracle("in .debug", NULL);
}

TEST(a_debug_file_is_found_by_build_id_with_the_binary_gone)
{
    build_stripped();
    run_ok("id=$(readelf -n app | sed -n 's/.*Build ID: //p') && rm app && cd debug && "
           "mkdir -p .build-id/$(echo $id | cut -c-2) && "
           "mv symbols .build-id/$(echo $id | sed 's|..|&/|').debug");
    assert_agrees_with_oracle("by build id", "debug");
    assert_contains(read_to_end(open_app_log(PROF_READ_LINES, NULL))->warnings, "cannot read");
}

TEST(debuginfod_is_asked_only_if_the_user_set_it_up)
{
    if (run("ldconfig -p | grep -q libdebuginfod || /sbin/ldconfig -p | grep libdebuginfod")
            ->status) {
        skip_because("libdebuginfod is missing");
    }
    build_stripped();
    run_ok("at=debug/buildid/$(readelf -n app | sed -n 's/.*Build ID: //p') && mkdir -p $at && "
           "mv debug/symbols $at/debuginfo");
    assert_lacks(run_ok(PROF_PROGRAM " report --lines app.log"), "inlined.h");
    const char *settings = "DEBUGINFOD_URLS=file://$PWD/debug DEBUGINFOD_CACHE_PATH=$PWD/app.cache";
    assert_lacks(run_ok("%s " PROF_PROGRAM " report app.log", settings), "work");
    assert_contains(run_ok("%s " PROF_PROGRAM " report --lines app.log", settings), "inlined.h");
}

TEST(mini_debug_info_names_functions)
{
    build_stripped();
    run_ok("objcopy --strip-debug debug/symbols app.mini && xz app.mini && "
           "objcopy --add-section .gnu_debugdata=app.mini.xz app");
    const char *stacks = read_to_end(open_app_log(PROF_READ_LINES, NULL))->stacks;
    assert_contains(stacks, "work ");
    assert_lacks(stacks, "app+0x");
}

TEST(views_name_stripped_functions_quietly_and_only_from_the_same_build)
{
    build_stripped();
    run_ok("gcc -g -O1 -Wl,--build-id -o app.debug '%s'", SOURCE);
    const struct command_result *result = run(PROF_PROGRAM " report app.log");
    assert_lacks(result->out, "work");
    assert_string_equal(result->err, "");
    assert_contains(run_ok("mv debug/symbols app.debug && " PROF_PROGRAM " report app.log"),
                    "work");
    assert_lacks(run_ok(PROF_PROGRAM " dump app.log"), "    work");
    assert_lacks(read_to_end(open_app_log(0, NULL))->stacks, "work");
}

TEST(another_build_is_never_used)
{
    build("gcc -g");
    sample_every_address(true);
    run_ok("mkdir debug && mv app debug && gcc -g -O1 -Wl,--build-id -o app '%s'", SOURCE);
    const struct reading *reading = read_to_end(open_app_log(PROF_READ_INLINES, NULL));
    assert_contains(reading->warnings, "/app is from another build");
    assert_contains(reading->stacks, "work ");
    assert_lacks(reading->stacks, "mix");
    assert_agrees_with_oracle("the old binary", "debug");
}

TEST(lines_alone_keep_the_logs_frames)
{
    build("gcc -g");
    sample_every_address(true);
    assert_lacks(read_to_end(open_app_log(PROF_READ_LINES, NULL))->stacks, "mix");
    const struct command_result *result = run(PROF_PROGRAM " dump --debug-dir . app.log");
    assert_contains(result->out, "inlined.c:17");
    assert_lacks(result->out, "inlined.h");
}

TEST(report_and_annotate_show_lines)
{
    build("clang -g");
    sample_every_address(true);
    assert_contains(run_ok(PROF_PROGRAM " report --lines app.log"), "mix  inlined.h:10");
    assert_contains(run_ok(PROF_PROGRAM " annotate work app.log | grep '%%.*17'"),
                    "17      unsigned value = mix_often(sink, times);");
    assert_contains(run_ok(PROF_PROGRAM " annotate mix app.log"), "2654435761U");

    build("gcc -g -fdebug-prefix-map='" TEST_SOURCE_DIR "'=/moved");
    sample_every_address(true);
    const struct command_result *result = run(PROF_PROGRAM " annotate work app.log");
    assert_contains(result->err, "cannot read /moved/reader/programs/inlined.c");
    assert_contains(
        run_ok(PROF_PROGRAM " annotate work --source-dir '%s' app.log", TEST_SOURCE_DIR),
        "mix_often(sink");
}

TEST(without_debug_information_the_user_is_told_how_to_get_it)
{
    build("gcc");
    sample_every_address(true);
    const struct command_result *result = run(PROF_PROGRAM " report --lines app.log");
    assert_contains(result->out, "work");
    assert_contains(result->err, "compile with -g");
    result = run(PROF_PROGRAM " annotate work app.log");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "compile it with -g");
}

TEST(many_stripped_functions_are_named_without_a_search_for_each)
{
    enum { SYMBOLS = 100000, SAMPLED = 4000 };
    run_ok("seq 0 %d | sed 's/.*/.type f&,%%function; f&: .long 0; .size f&,4/' >many.s && "
           "echo '.globl alias; alias = f1' >>many.s && gcc -shared -Wl,--build-id -o app many.s",
           SYMBOLS);
    struct log_module module = describe_app();
    uint64_t start = strtoull(run_ok("nm app | grep ' f0$'"), NULL, 16);
    static struct log_function functions[SAMPLED];
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    for (uint32_t i = 0; i < SAMPLED; i++) {
        functions[i] = (struct log_function){.key = i + 1, .module = &module};
        functions[i].start = start + sizeof(uint32_t) * i;
        struct log_frame frame = {&functions[i], 0, false};
        test_event(recording, NULL,
                   (struct log_event){
                       .type = RECORD_SAMPLE, .weight_us = 1000, .stack = {&frame, 1, false}});
    }
    test_recording_end(recording);
    test_log_save(&log, "app.log");
    const struct command_result *result = run(PROF_PROGRAM " report app.log");
    assert_contains(result->out, "  f3999  app\n");
    assert_contains(result->out, "  alias (or f1)  app\n");
    assert_lacks(result->out, "app+0x");
    assert_between(result->cpu_seconds, 0, 2);
}

/* Every byte has a sample of 1 ms, and every other one is in a call. */
TEST(annotate_gives_each_instruction_the_time_of_its_bytes)
{
    static const char *const disassemblers[] = {"objdump", "llvm-objdump"};
    build("cc -g");
    sample_every_address(true);
    for (size_t i = 0; i < COUNT_OF(disassemblers); i++) {
        run_ok("OBJDUMP=%s " PROF_PROGRAM " annotate --asm work app.log >listing",
               disassemblers[i]);
        const char *line = run_ok(
            "sed -En '5,$s/^.{18} *([0-9.]+) ms +[0-9.]+%% +([0-9a-f]+) .*/\\2 \\1/p' listing");
        uint64_t first = strtoull(line, NULL, 16);
        uint64_t end = first;
        for (char *rest; *line; line = rest + 1) {
            assert_int_equal(strtoull(line, &rest, 16), end);
            end += (uint64_t)strtod(rest, &rest);
        }
        char *size;
        assert_int_equal(first, strtoull(run_ok("nm -S app | grep ' work$'"), &size, 16));
        assert_int_equal(end - first, strtoull(size, NULL, 16));
        assert_contains(run_ok("cat listing"), "  inlined.c:17\n");
    }
    assert_contains(run_ok(PROF_PROGRAM " annotate --asm mix app.log"), "  inlined.h:");
}

TEST(instructions_come_only_from_the_recorded_build)
{
    build("cc");
    sample_every_address(true);
    assert_contains(run("OBJDUMP=missing " PROF_PROGRAM " annotate --asm work app.log")->err,
                    "install binutils");
    run_ok("mkdir debug && mv app debug && cc -O1 -Wl,--build-id -o app '%s'", SOURCE);
    const struct command_result *result = run(PROF_PROGRAM " annotate --asm work app.log");
    assert_int_equal(result->status, 1);
    assert_contains(result->err, "app is gone, or is from another build");
    assert_contains(run_ok(PROF_PROGRAM " annotate --asm --debug-dir debug work app.log"), " ret");
}

int main(void)
{
    unsetenv("DEBUGINFOD_URLS");
    if (!HAS_LIBDW || run("which gcc clang ld.lld mold llvm-symbolizer xz")->status != 0) {
        exit_skipped("this needs libdw, gcc, clang, lld, mold, llvm-symbolizer and xz");
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_compiler_linker_and_dwarf_version_agrees),
        cmocka_unit_test(link_time_optimisation_and_compressed_sections_agree),
        cmocka_unit_test(a_debug_file_is_found_by_its_link),
        cmocka_unit_test(a_debug_file_is_found_by_build_id_with_the_binary_gone),
        cmocka_unit_test(debuginfod_is_asked_only_if_the_user_set_it_up),
        cmocka_unit_test(mini_debug_info_names_functions),
        cmocka_unit_test(views_name_stripped_functions_quietly_and_only_from_the_same_build),
        cmocka_unit_test(another_build_is_never_used),
        cmocka_unit_test(lines_alone_keep_the_logs_frames),
        cmocka_unit_test(report_and_annotate_show_lines),
        cmocka_unit_test(without_debug_information_the_user_is_told_how_to_get_it),
        cmocka_unit_test(many_stripped_functions_are_named_without_a_search_for_each),
        cmocka_unit_test(annotate_gives_each_instruction_the_time_of_its_bytes),
        cmocka_unit_test(instructions_come_only_from_the_recorded_build),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
