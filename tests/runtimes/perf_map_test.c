/* Code that is listed in this process's perf map. */
#include "machine_code.h"
#include "recording.h"
#include "support/command.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

static char path[64];
static uint8_t *page;
static int map = -1;

AS_WRITTEN static void compute(uintptr_t milliseconds, uintptr_t unused)
{
    (void)unused;
    uint64_t count = work_steps((double)milliseconds);
    WORK_LOOP(count);
}

AS_WRITTEN static void enter(size_t index)
{
    function_at(page + index * CODE_ROOM)(compute, 40, 0);
}

static void create_map(void)
{
    page = page ? page : map_code_page();
    for (size_t i = 0; i < 4; i++) {
        emit(page + i * CODE_ROOM, PROF_JIT_FRAME_POINTER, NULL);
    }
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    unlink(path);
    map = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
    require(map >= 0);
}

static int remove_map(void **state)
{
    (void)state;
    close(map);
    unlink(path);
    return 0;
}

static size_t address(size_t index)
{
    return (size_t)(page + index * CODE_ROOM);
}

TEST(a_map_from_an_earlier_process_is_not_believed)
{
    create_map();
    dprintf(map, "%zx 40 stale\n", address(0));
    assert_int_equal(futimens(map, (struct timespec[]){{1000, 0}, {1000, 0}}), 0);
    int log = begin_recording((struct prof_options){0});
    enter(0);
    end_recording(log);
    assert_only_stack("*;compute", "*;enter;[[]unknown];compute");
}

TEST(lines_are_read_as_they_come)
{
    create_map();
    dprintf(map, "not a line\n\n%zx\n%zx 0 empty\nffffffffffffffff 10 wild\n", address(0),
            address(0));
    dprintf(map, "%zx 40 name with spaces (a.js:1)\n", address(0));
    dprintf(map, "0x%zX\t0x40\tprefixed\r\n", address(1));
    dprintf(map, "%zx 40 long%0100000d\n", address(2), 0);
    dprintf(map, "%zx 40 half", address(3));
    int log = begin_recording((struct prof_options){0});
    enter(0);
    enter(1);
    enter(2);
    assert_int_equal(prof_flush(), 0);
    dprintf(map, " and half\n%zx 40 reused\n", address(0));
    enter(3);
    enter(0);
    end_recording(log);
    assert_has_stack("_start;*;enter;name with spaces (a.js:1);compute");
    assert_has_stack("_start;*;enter;prefixed;compute");
    assert_has_stack("_start;*;enter;long000*");
    assert_has_stack("_start;*;enter;half and half;compute");
    assert_has_stack("_start;*;enter;reused;compute");
    assert_has_no_stack("*[[]unknown]*");
}

static void dump_afresh(const char *first_name, const char *second_name)
{
    assert_int_equal(ftruncate(map, 0), 0);
    dprintf(map, "%zx 40 %s\n%zx 40 %s\n", address(1), second_name, address(0), first_name);
}

TEST(a_map_that_is_dumped_afresh_is_read_afresh)
{
    create_map();
    dprintf(map, "%zx 40 first\n", address(0));
    int log = begin_recording((struct prof_options){0});
    enter(0);
    assert_int_equal(prof_flush(), 0);
    dump_afresh("first", "longer");
    enter(1);
    assert_int_equal(prof_flush(), 0);
    dump_afresh("equal", "length");
    enter(0);
    assert_int_equal(prof_flush(), 0);
    close(map);
    create_map();
    dump_afresh("a new file", "under the old name");
    enter(1);
    end_recording(log);
    assert_has_stack("_start;*;enter;first;compute");
    assert_has_stack("_start;*;enter;longer;compute");
    assert_has_stack("_start;*;enter;equal;compute");
    assert_has_stack("_start;*;enter;under the old name;compute");
    assert_has_no_stack("*[[]unknown]*");
}

static const char *stacks_with(const char *options)
{
    return run_ok(PROF_PROGRAM " export --format folded %s test.log", options);
}

TEST(a_map_that_is_written_at_the_end_is_applied_when_reading)
{
    create_map();
    int log = begin_recording((struct prof_options){0});
    enter(0);
    enter(1);
    enter(2);
    end_recording(log);
    dprintf(map, "%zx 40 old\nno line\n%zx %x wide\n%zx 40 within\n", address(1), address(0),
            CODE_ROOM + 0x40, address(1));
    run_ok("cp %s own.map && cp %s perf-%d.map && cp %s .", path, path, getpid() + 1, path);

    char option[64];
    snprintf(option, sizeof option, "--perf-map perf-%d.map", getpid());
    const char *const options[] = {option, "--perf-map own.map"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *stacks = stacks_with(options[i]);
        assert_contains(stacks, ";enter;wide;compute ");
        assert_contains(stacks, ";enter;within;compute ");
        assert_contains(stacks, ";enter;[unknown];compute ");
        assert_lacks(stacks, ";old;");
    }
    snprintf(option, sizeof option, "--perf-map perf-%d.map", getpid() + 1);
    assert_lacks(stacks_with(option), ";wide;");

    run_ok(PROF_PROGRAM " merge -o merged.log test.log && mv merged.log test.log");
    assert_contains(stacks_with("--perf-map own.map"), ";enter;within;compute ");
    run_ok(PROF_PROGRAM
           " merge --perf-map own.map -o merged.log test.log && mv merged.log test.log");
    assert_contains(stacks_with(""), ";enter;within;compute ");

    assert_contains(run(PROF_PROGRAM " report --perf-map /dev/null test.log")->err,
                    "is no perf map");
    assert_contains(run(PROF_PROGRAM " report --perf-map . test.log")->err, "cannot read the perf");
}

#ifdef __x86_64__
/* As Python's are, under -X perf. */
TEST(a_trampoline_needs_no_frame_pointer)
{
    create_map();
    emit(page, PROF_JIT_FIXED_FRAME, NULL);
    dprintf(map, "%zx %zx trampoline\n", address(0),
            templates.functions[PROF_JIT_FIXED_FRAME].size);
    int log = begin_recording((struct prof_options){0});
    enter(0);
    end_recording(log);
    assert_only_stack("*;compute", "_start;*;enter;trampoline;compute");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_map_from_an_earlier_process_is_not_believed, remove_map),
        cmocka_unit_test_teardown(lines_are_read_as_they_come, remove_map),
        cmocka_unit_test_teardown(a_map_that_is_dumped_afresh_is_read_afresh, remove_map),
        cmocka_unit_test_teardown(a_map_that_is_written_at_the_end_is_applied_when_reading,
                                  remove_map),
#ifdef __x86_64__
        cmocka_unit_test_teardown(a_trampoline_needs_no_frame_pointer, remove_map),
#endif
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
