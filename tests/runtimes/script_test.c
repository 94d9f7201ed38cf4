/* Shadow stacks, with C functions that play an interpreter. Script functions' names are in
 * capitals. */
#include "recording.h"
#include "support/child.h"
#include "support/log_reading.h"
#include "support/scratch.h"

#include <errno.h>
#include <signal.h>
#include <ucontext.h>

static const prof_script_function *script(const char *name)
{
    const prof_script_function *function;
    assert_int_equal(prof_script_define(name, "test.script", 10, &function), 0);
    return function;
}

AS_WRITTEN static void compute(void)
{
    uint64_t steps = work_steps(40);
    WORK_LOOP(steps);
}

AS_WRITTEN static void compute_more(void)
{
    uint64_t steps = work_steps(41);
    WORK_LOOP(steps);
}

AS_WRITTEN static void interpret(const char *name, void (*builtin)(void))
{
    prof_script_push(script(name), PROF_HERE);
    builtin();
    prof_script_pop();
}

AS_WRITTEN static void call_back(void)
{
    interpret("INNER", compute);
}

/* One native frame that runs two script frames, as most interpreters do. */
AS_WRITTEN static void interpret_two(void)
{
    prof_script_push(script("OUTER"), PROF_HERE);
    prof_script_set_line(11);
    prof_script_push(script("MIDDLE"), PROF_HERE);
    prof_script_set_line(22);
    call_back();
    prof_script_unwind(0);
}

static void record_in_child(void)
{
    int log = create_log("child.log");
    child_requires(prof_enable(log, NULL) == 0);
    compute();
    child_requires(prof_disable(log) == 0);
}

TEST(a_forked_child_keeps_definitions_and_frames)
{
    prof_script_push(script("BEFORE_FORK"), PROF_HERE);
    in_child(record_in_child);
    prof_script_pop();
    measure("child.log");
    assert_only_stack("*;compute",
                      "*;a_forked_child_keeps_definitions_and_frames;BEFORE_FORK;*;compute");
}

/* The line of the first frame of that function in the log. */
static uint32_t line_of(const char *name)
{
    prof_reader *reader;
    assert_int_equal(prof_reader_open("test.log", 0, &reader), 0);
    const struct prof_event *event;
    uint32_t line = UINT32_MAX;
    while (prof_reader_next(reader, &event) == PROF_NEXT_EVENT) {
        bool is_at_work = event->stack && !strcmp(event->stack->frame->function->name, "compute");
        for (const struct prof_stack *stack = event->stack; is_at_work && stack;
             stack = stack->caller) {
            const struct prof_function *function = stack->frame->function;
            if (strcmp(function->name, name) == 0) {
                assert_int_equal(function->kind, PROF_CODE_SCRIPT);
                assert_string_equal(function->file, "test.script");
                assert_int_equal(function->line, 10);
                line = stack->frame->line;
            }
        }
    }
    prof_reader_close(reader);
    return line;
}

TEST(frames_are_in_call_order_in_every_later_recording)
{
    for (int i = 0; i < 2; i++) {
        int log = begin_recording((struct prof_options){0});
        interpret_two();
        compute_more();
        assert_string_equal(end_recording(log)->notes, "");
        assert_only_stack("*;compute",
                          "_start;*;interpret_two;OUTER;MIDDLE;call_back;interpret;INNER;compute");
        assert_only_stack("*;compute_more",
                          "*;frames_are_in_call_order_in_every_later_recording;compute_more");
        assert_int_equal(line_of("OUTER"), 11);
        assert_int_equal(line_of("MIDDLE"), 22);
    }
}

TEST(definitions_are_shared_and_checked)
{
    const prof_script_function *other;
    char name[] = "SAME";
    assert_ptr_equal(script("SAME"), script(name));
    assert_int_equal(prof_script_define("SAME", "test.script", 11, &other), 0);
    assert_ptr_not_equal(script("SAME"), other);
    assert_int_equal(prof_script_define("SAME", NULL, 10, &other), 0);
    assert_ptr_not_equal(script("SAME"), other);
    assert_int_equal(prof_script_define("", NULL, 0, &other), -EINVAL);
    assert_null(other);
    assert_int_equal(prof_script_define("NAME", NULL, 0, NULL), -EINVAL);
}

static jmp_buf handler;

static void raise_error(void)
{
    prof_script_push(script("DOOMED"), PROF_HERE);
    longjmp(handler, 1);
}

AS_WRITTEN static void protected_call(void)
{
    volatile uint64_t depth = prof_script_depth();
    if (setjmp(handler) == 0) {
        interpret("DOOMED", raise_error);
    }
    prof_script_unwind(depth);
    compute();
}

TEST(unwinding_drops_the_frames_that_an_error_left)
{
    int log = begin_recording((struct prof_options){0});
    interpret("CATCHER", protected_call);
    end_recording(log);
    assert_only_stack("*;compute", "*;interpret;CATCHER;protected_call;compute");
}

TEST(unbalanced_calls_are_harmless_and_noted)
{
    for (int kind = 0; kind < 3; kind++) {
        int log = begin_recording((struct prof_options){0});
        if (kind == 0) {
            prof_script_pop();
        } else if (kind == 1) {
            prof_script_unwind(5);
        } else {
            prof_script_yield();
        }
        prof_script_set_line(1);
        assert_int_equal(prof_script_depth(), 0);
        interpret("AFTER", compute);
        assert_contains(end_recording(log)->notes, "unbalanced");
        assert_only_stack("*;compute",
                          "*;unbalanced_calls_are_harmless_and_noted;interpret;AFTER;compute");
    }
}

TEST(overflow_is_marked_and_recovered_from)
{
    prof_script_stack *small;
    assert_int_equal(prof_script_stack_new(2, &small), 0);
    assert_null(prof_script_switch(small));
    int log = begin_recording((struct prof_options){0});
    const prof_script_function *deep = script("DEEP");
    for (int i = 0; i < 10000; i++) {
        prof_script_push(deep, PROF_HERE);
    }
    prof_script_set_line(5);
    compute();
    for (int i = 1; i < 10000; i++) {
        prof_script_pop();
    }
    compute_more();
    prof_script_stack_free(small); /* while it is current */
    assert_null(prof_script_switch(NULL));
    end_recording(log);
    assert_only_stack("*;compute", "*_from;DEEP;DEEP;[[]script stack overflow];compute");
    assert_only_stack("*;compute_more", "*_from;DEEP;compute_more");
}

TEST(the_depth_limit_keeps_the_innermost_frames)
{
    int log = begin_recording((struct prof_options){.max_depth = 4});
    for (int i = 0; i < 2 * PROF_SCRIPT_DEPTH / 3; i++) {
        prof_script_push(script("DEEP"), PROF_HERE);
    }
    interpret("LAST", compute);
    prof_script_unwind(0);
    end_recording(log);
    assert_only_stack("*;compute", "[[]truncated];DEEP;interpret;LAST;compute");
}

static prof_script_stack *coroutine;

AS_WRITTEN static void resume(void)
{
    prof_script_resume(coroutine, PROF_HERE);
    if (prof_script_depth() == 0) {
        prof_script_push(script("GENERATOR"), PROF_HERE);
    } else {
        compute();
    }
    prof_script_yield();
    compute_more();
}

AS_WRITTEN static void resume_from_deeper(void)
{
    interpret("SECOND", resume);
}

TEST(a_resumed_coroutine_follows_its_latest_resumer)
{
    assert_int_equal(prof_script_stack_new(0, &coroutine), 0);
    int log = begin_recording((struct prof_options){0});
    interpret("FIRST", resume);
    resume_from_deeper();
    prof_script_stack_free(coroutine);
    assert_string_equal(end_recording(log)->notes, "");
    assert_only_stack("*;compute",
                      "*;resume_from_deeper;interpret;SECOND;resume;GENERATOR;compute");
    assert_has_stack("*;interpret;FIRST;resume;compute_more");
    assert_has_no_stack("*GENERATOR*;compute_more");
}

static ucontext_t scheduler;
static ucontext_t fiber;

static void run_fiber(void)
{
    interpret("IN_FIBER", compute);
}

static void switch_to_fiber(void)
{
    prof_script_stack *own = prof_script_switch(coroutine);
    swapcontext(&scheduler, &fiber);
    prof_script_switch(own);
    compute_more();
}

TEST(a_fiber_has_only_its_own_frames)
{
    static char stack[256 * 1024];
    assert_int_equal(prof_script_stack_new(0, &coroutine), 0);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, run_fiber, 0);
    int log = begin_recording((struct prof_options){0});
    interpret("SCHEDULER", switch_to_fiber);
    prof_script_stack_free(coroutine);
    end_recording(log);
    assert_only_stack("*;compute", "*run_fiber;interpret;IN_FIBER;compute");
    assert_has_no_stack("*SCHEDULER*;compute");
    assert_only_stack("*;compute_more", "*;interpret;SCHEDULER;switch_to_fiber;compute_more");
}

static void on_signal(int number)
{
    (void)number;
    compute();
}

AS_WRITTEN static void be_interrupted(void)
{
    raise(SIGUSR1);
}

TEST(a_signal_stack_above_the_scripts_keeps_the_order)
{
    char above[128 * 1024];
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = above, .ss_size = sizeof above}, &before);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    int log = begin_recording((struct prof_options){0});
    interpret("INTERRUPTED", be_interrupted);
    sigaltstack(&before, NULL);
    end_recording(log);
    assert_has_stack("*;interpret;INTERRUPTED;be_interrupted;*;on_signal;compute");
    assert_has_no_stack("*;on_signal;*INTERRUPTED*");
}

AS_WRITTEN static void doze(void)
{
    usleep(300000);
}

static void *doze_in_script(void *unused)
{
    interpret("SLEEPER", doze);
    return unused;
}

TEST(waits_have_script_frames_too)
{
    int log = begin_recording((struct prof_options){.flags = PROF_WALL});
    join(spawn(doze_in_script, NULL));
    end_recording(log);
    prof_reader *reader;
    assert_int_equal(prof_reader_open("test.log", PROF_READ_WALL, &reader), 0);
    assert_contains(read_to_end(reader)->stacks, ";doze_in_script;interpret;SLEEPER;doze;");
}

static void *end_in_coroutine(void *stack)
{
    prof_script_push(NULL, PROF_HERE);
    prof_script_resume(stack, PROF_HERE);
    prof_script_push(NULL, PROF_HERE);
    return NULL;
}

TEST(a_coroutine_outlives_a_thread_that_ends_in_it)
{
    prof_script_stack *stack;
    assert_int_equal(prof_script_stack_new(0, &stack), 0);
    join(spawn(end_in_coroutine, stack));
    prof_script_resume(stack, PROF_HERE);
    assert_int_equal(prof_script_depth(), 1);
    prof_script_yield();
    prof_script_stack_free(stack);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forked_child_keeps_definitions_and_frames),
        cmocka_unit_test(frames_are_in_call_order_in_every_later_recording),
        cmocka_unit_test(definitions_are_shared_and_checked),
        cmocka_unit_test(unwinding_drops_the_frames_that_an_error_left),
        cmocka_unit_test(unbalanced_calls_are_harmless_and_noted),
        cmocka_unit_test(overflow_is_marked_and_recovered_from),
        cmocka_unit_test(the_depth_limit_keeps_the_innermost_frames),
        cmocka_unit_test(a_resumed_coroutine_follows_its_latest_resumer),
        cmocka_unit_test(a_fiber_has_only_its_own_frames),
        cmocka_unit_test(a_signal_stack_above_the_scripts_keeps_the_order),
        cmocka_unit_test(waits_have_script_frames_too),
        cmocka_unit_test(a_coroutine_outlives_a_thread_that_ends_in_it),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
