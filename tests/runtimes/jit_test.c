/* Code that a JIT registers. Its names are in capitals. */
#include "machine_code.h"
#include "recording.h"
#include "support/child.h"
#include "support/log_reading.h"
#include "support/scratch.h"

#include <errno.h>
#include <malloc.h>

static const enum prof_jit_step steps[] = {PROF_JIT_FRAME_POINTER, PROF_JIT_FIXED_FRAME,
                                           PROF_JIT_UNWIND_DATA};
static uint8_t *page;

static generated *add(size_t index, enum prof_jit_step step, const char *name)
{
    page = page ? page : map_code_page();
    struct prof_jit_code code = emit(page + index * CODE_ROOM, step, name);
    if (prof_jit_add(&code) != 0) {
        fail_msg("%s", prof_last_error());
    }
    return function_at(code.start);
}

static void remove_code(size_t index)
{
    assert_int_equal(prof_jit_remove(page + index * CODE_ROOM), 0);
    memset(page + index * CODE_ROOM, 0xcc, CODE_ROOM);
}

AS_WRITTEN static void compute(uintptr_t milliseconds, uintptr_t unused)
{
    (void)unused;
    uint64_t count = work_steps((double)milliseconds);
    WORK_LOOP(count);
}

AS_WRITTEN static void compute_other(uintptr_t milliseconds, uintptr_t unused)
{
    (void)unused;
    uint64_t count = work_steps((double)milliseconds) + 1;
    WORK_LOOP(count);
}

AS_WRITTEN static void do_nothing(uintptr_t first, uintptr_t second)
{
    __asm__ volatile("" : : "r"(first), "r"(second));
}

/* Its frame can be left only with the right frame pointer. */
AS_WRITTEN static void enter(generated *code, callee *function, uintptr_t first, uintptr_t second,
                             long times)
{
    __asm__ volatile("" : : "r"(PROF_HERE));
    for (long i = 0; i < times; i++) {
        code(function, first, second);
    }
}

static void record_in_child(void)
{
    int log = create_log("child.log");
    child_requires(prof_enable(log, NULL) == 0);
    enter(function_at(page), compute, 40, 0, 1);
    child_requires(prof_disable(log) == 0);
}

TEST(a_forked_child_keeps_the_ranges)
{
    add(0, PROF_JIT_UNWIND_DATA, "INHERITED");
    in_child(record_in_child);
    remove_code(0);
    measure("child.log");
    assert_only_stack("*;compute", "_start;*;record_in_child;enter;INHERITED;compute");
}

TEST(each_kind_of_frame_leads_to_each_other)
{
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        generated *outer = add(0, steps[i], "OUTER");
        int log = begin_recording((struct prof_options){0});
        generated *inner = add(1, steps[(i + 1) % COUNT_OF(steps)], "INNER");
        enter(outer, (callee *)(uintptr_t)inner, (uintptr_t)compute, 40, 1);
        end_recording(log);
        remove_code(0);
        remove_code(1);
        assert_only_stack("*;compute", "_start;*_other;enter;OUTER;INNER;compute");
    }
}

/* Nearly all of this time is spent making and leaving frames, and the code is gone by the end. */
TEST(prologues_and_epilogues_have_the_right_caller)
{
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int log = begin_recording((struct prof_options){0});
        for (int round = 0; round < 20; round++) {
            enter(add(0, steps[i], "TINY"), do_nothing, 0, 0, 2000000);
            remove_code(0);
        }
        assert_int_equal(end_recording(log)->totals.truncated_ns, 0);
        assert_only_stack("*TINY", "_start;*_caller;enter;TINY");
        assert_has_no_stack("*[[]unknown]*");
    }
}

TEST(a_reused_address_has_the_name_that_it_had_when_sampled)
{
    int log = begin_recording((struct prof_options){0});
    for (size_t i = 0; i < 100; i++) { /* far faster than the collector looks */
        enter(add(0, steps[i % 3], "FIRST"), compute, 1, 0, 1);
        remove_code(0);
        enter(add(0, steps[(i + 1) % 3], "SECOND"), compute_other, 1, 0, 1);
        remove_code(0);
    }
    end_recording(log);
    assert_only_stack("*;compute", "_start;*;enter;FIRST;compute");
    assert_only_stack("*;compute_other", "_start;*;enter;SECOND;compute_other");
}

TEST(adding_again_renames_and_removing_unnames)
{
    int log = begin_recording((struct prof_options){0});
    add(0, PROF_JIT_FRAME_POINTER, "OLD");
    enter(add(0, PROF_JIT_FRAME_POINTER, "NEW"), compute, 40, 0, 1);
    assert_int_equal(prof_jit_remove(page), 0);
    assert_int_equal(prof_jit_remove(page), -ENOENT);
    enter(function_at(page), compute_other, 40, 0, 1);
    end_recording(log);
    assert_only_stack("*;compute", "*;enter;NEW;compute");
    assert_only_stack("*;compute_other", "*;[[]unknown];compute_other");
}

TEST(garbage_for_unwind_data_only_truncates)
{
    int log = begin_recording((struct prof_options){0});
    unsigned seed = 1;
    for (int i = 0; i < 100; i++) {
        struct prof_jit_code code = emit(page, PROF_JIT_UNWIND_DATA, "GARBLED");
        uint8_t *data = (uint8_t *)(uintptr_t)code.unwind_data;
        data[(size_t)rand_r(&seed) % code.unwind_size] = (uint8_t)rand_r(&seed);
        assert_int_equal(prof_jit_add(&code), 0);
        enter(function_at(page), compute, 2, 0, 1);
        remove_code(0);
    }
    end_recording(log);
    assert_only_stack("*;compute", "*;GARBLED;compute");
    assert_has_stack("[[]truncated];GARBLED;compute");
}

AS_WRITTEN static void doze(uintptr_t microseconds, uintptr_t unused)
{
    (void)unused;
    usleep((useconds_t)microseconds);
}

static void *doze_in_generated_code(void *code)
{
    enter(function_at(code), doze, 1600000, 0, 1);
    return NULL;
}

/* The library frees a range a second after its removal, and the next one gets its memory. */
TEST(a_wait_outlives_the_name_of_its_code)
{
    if (getenv("TEST_IS_EMULATED")) {
        skip_because("/proc shows the emulator's registers");
    }
    add(0, PROF_JIT_FIXED_FRAME, "SLEEPER");
    int log = begin_recording((struct prof_options){.flags = PROF_WALL});
    pthread_t sleeper = spawn(doze_in_generated_code, page);
    usleep(300000);
    assert_int_equal(prof_jit_remove(page), 0);
    usleep(1200000);
    add(1, PROF_JIT_FIXED_FRAME, "USURPER");
    add(1, PROF_JIT_FIXED_FRAME, "USURPER");
    join(sleeper);
    remove_code(1);
    end_recording(log);
    prof_reader *reader;
    assert_int_equal(prof_reader_open("test.log", PROF_READ_WALL, &reader), 0);
    const char *stacks = read_to_end(reader)->stacks;
    assert_contains(stacks, ";SLEEPER;doze;");
    assert_lacks(stacks, "USURPER");
}

static size_t allocated_bytes(void)
{
#if __GLIBC_PREREQ(2, 33)
    return mallinfo2().uordblks;
#else
    return (size_t)mallinfo().uordblks;
#endif
}

static void add_and_remove_many(void)
{
    for (int i = 0; i < 5000; i++) {
        add(0, PROF_JIT_FRAME_POINTER, "BRIEF");
        remove_code(0);
    }
}

TEST(removed_ranges_are_freed_when_the_last_recording_ends)
{
    enum { CACHED_BY_MALLOC = 16 << 10 };
    if (IS_SANITIZED) {
        skip_because("a sanitizer has its own malloc");
    }
    int log = create_log("test.log");
    assert_int_equal(prof_enable(log, NULL), 0);
    size_t before = allocated_bytes();
    add_and_remove_many();
    assert_int_equal(prof_disable(log), 0);
    assert_in_range(allocated_bytes(), 0, before + CACHED_BY_MALLOC);

    prof_recording *recording;
    assert_int_equal(prof_start(log, NULL, &recording), 0);
    add_and_remove_many();
    assert_int_equal(prof_stop(recording), 0);
    assert_in_range(allocated_bytes(), 0, before + CACHED_BY_MALLOC);
    close(log);
}

static void assert_refused(struct prof_jit_code code, const char *words)
{
    assert_int_equal(prof_jit_add(&code), -EINVAL);
    assert_contains(prof_last_error(), words);
}

TEST(bad_descriptions_are_refused_with_their_cause)
{
    typedef struct prof_jit_code code;
    enum { SIZE = sizeof(code) };
    static const char bytes[8];
    assert_int_equal(prof_jit_add(NULL), -EINVAL);
    assert_refused((code){0}, "PROF_JIT_CODE_INIT");
    assert_refused((code)PROF_JIT_CODE_INIT, "needs a start");
    assert_refused((code){.size = SIZE, .start = bytes, .length = 8}, "needs a name");
    code good = {.size = SIZE, .start = bytes, .length = 8, .name = "GOOD"};
    code bad = good;
    bad.step = 3;
    assert_refused(bad, "step is 3");
    bad.step = PROF_JIT_UNWIND_DATA;
    assert_refused(bad, "needs unwind_data");
    bad = good;
    bad.frame_size = 12;
    assert_refused(bad, "PROF_JIT_FIXED_FRAME");
    bad.step = PROF_JIT_FIXED_FRAME;
    assert_refused(bad, "multiple of 8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forked_child_keeps_the_ranges),
        cmocka_unit_test(each_kind_of_frame_leads_to_each_other),
        cmocka_unit_test(prologues_and_epilogues_have_the_right_caller),
        cmocka_unit_test(a_reused_address_has_the_name_that_it_had_when_sampled),
        cmocka_unit_test(adding_again_renames_and_removing_unnames),
        cmocka_unit_test(garbage_for_unwind_data_only_truncates),
        cmocka_unit_test(a_wait_outlives_the_name_of_its_code),
        cmocka_unit_test(removed_ranges_are_freed_when_the_last_recording_ends),
        cmocka_unit_test(bad_descriptions_are_refused_with_their_cause),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
