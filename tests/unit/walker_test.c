/* Single-steps real code, and at every instruction compares our walk with that of libgcc's
 * unwinder. */
#include "collector/collector.h"
#include "process/modules.h"
#include "stacks/bare_step.h"
#include "stacks/blocked_walk.h"
#include "stacks/code_reading.h"
#include "stacks/finish_walk.h"
#include "stacks/naming.h"
#include "support/test.h"
#include "unit/stepper.h"
#include "unwind/quick_walk.h"

#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>
#include <unwind.h>

enum { MAX_FRAMES = 64, MAX_VDSO_POINTS = 1000 };

extern void *__libc_stack_end;
void run_subject(void);

static struct {
    long points;
    long quick;
    long without_unwind_data;
    long by_following_code;
    long in_frameless_system_call;
    long in_vdso;
    long in_loader;
    long through_signal_frames;
    long disagreements;
    long unnamed;
} seen;

struct trace {
    uintptr_t frames[MAX_FRAMES];
    uint32_t depth;
    uint32_t signal_frames;
};

/* Leaves out the frames of the handler that asks. */
static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument)
{
    struct trace *trace = argument;
    int is_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
    trace->signal_frames += is_interrupted != 0;
    if (trace->signal_frames && address && trace->depth < MAX_FRAMES) {
        trace->frames[trace->depth++] = address;
    }
    return _URC_NO_REASON;
}

static bool agrees(const struct walk *walk, enum walk_end end, const struct trace *expected)
{
    if (end != WALK_AT_ROOT || walk->depth != expected->depth) {
        return false;
    }
    for (uint32_t i = 0; i < walk->depth; i++) {
        if (raw_frame_address(walk->frames[i]) != expected->frames[i]) {
            return false;
        }
    }
    return true;
}

/* libgcc cannot get out of aarch64's PLT. There the callers are those from just before it, and the
 * instruction that led there if that was a call. */
static struct trace expected_trace(bool *has_unwind_data)
{
    static struct trace last_whole;
    struct trace trace = {0};
    _Unwind_Backtrace(note_frame, &trace);
    *has_unwind_data = trace.depth > 1 || CPU_CALL_PUSH_SIZE > 0;
    if (*has_unwind_data) {
        last_whole = trace;
        return trace;
    }
    uintptr_t next = last_whole.frames[0] + CPU_LONGEST_CALL;
    uintptr_t target;
    if (cpu_follows_call((const uint8_t *)last_whole.frames[0], next, &target)) {
        trace.frames[trace.depth++] = next;
    }
    for (uint32_t i = 1; i < last_whole.depth; i++) {
        trace.frames[trace.depth++] = last_whole.frames[i];
    }
    return trace;
}

/* qemu's signal trampoline is in no module, and the handler leaves such code to the collector. */
static bool has_agreed_up_to_foreign_code(const struct walk *walk, enum walk_end end,
                                          const struct trace *expected)
{
    struct trace part = *expected;
    part.depth = walk->depth;
    return end == WALK_NEEDS_RULE && !code_map_find_permanent(walk->registers.pc) &&
           walk->registers.pc == expected->frames[walk->depth] && agrees(walk, WALK_AT_ROOT, &part);
}

/* On aarch64, all steps out of code with no unwind data are made that way. */
static bool follow_code(struct walk *walk, const struct stack_window *window,
                        struct code_view *view)
{
    return CPU_CALL_PUSH_SIZE ? step_by_following_code(walk, window, view, 2000, can_be_returned_to)
                              : step_out_of_bare_code(walk, window, view);
}

/* Following the code must be right anywhere, if it finds a return at all. */
static void check_following_code(struct walk walk, const struct stack_window *window,
                                 struct code_view *view, const struct trace *expected)
{
    walk_record_frame(&walk, NULL);
    if (follow_code(&walk, window, view)) {
        seen.by_following_code++;
        seen.disagreements += !agrees(&walk, finish_walk(&walk, window, view), expected);
    }
}

/* As if the thread were blocked here. syscall() is the hard case, and must come out whole. */
static void check_as_blocked(struct walk walk, const struct stack_window *window,
                             struct code_view *view, const struct trace *expected)
{
    enum { SYSCALL_SIZE = 64 };
    if (walk.registers.pc - (uintptr_t)syscall >= SYSCALL_SIZE) {
        return;
    }
    walk.registers.known = 1U << CPU_SP;
    enum walk_end end = blocked_walk(&walk, window, view);
    seen.in_frameless_system_call++;
    seen.disagreements += !agrees(&walk, end, expected);
}

static void on_step(const ucontext_t *context)
{
    const struct code_range *range = code_map_find_permanent(cpu_context_pc(context));
    bool is_in_vdso = range && range->start == getauxval(AT_SYSINFO_EHDR);
    /* It reads the clock again whenever a tick came meanwhile: on a slow CPU, for ever. */
    if (is_in_vdso && seen.in_vdso >= MAX_VDSO_POINTS) {
        return;
    }
    static struct code_view view;
    bool has_unwind_data;
    struct trace expected = expected_trace(&has_unwind_data);

    raw_frame frames[MAX_FRAMES];
    struct walk start = {.max_depth = MAX_FRAMES, .frames = frames};
    cpu_registers_of_context(&start.registers, context);
    uintptr_t low = start.registers.values[CPU_SP] - CPU_RED_ZONE;
    struct stack_window window = {low, (uintptr_t)__libc_stack_end + 16, (const uint8_t *)low};
    code_view_begin(&view);

    /* First as the collector walks, learning; then as the handler does, with what was learned. */
    struct walk walk = start;
    seen.disagreements += !agrees(&walk, finish_walk(&walk, &window, &view), &expected);
    walk = start;
    enum walk_end end = walk_stack(&walk, &window, &view);
    seen.disagreements += has_unwind_data && !agrees(&walk, end, &expected) &&
                          !has_agreed_up_to_foreign_code(&walk, end, &expected);
    raw_frame quick_frames[MAX_FRAMES];
    struct walk quick = {.frames = quick_frames};
    enum walk_end quick_end;
    quick.depth = walk_quickly(context, window.high, quick_frames, NULL, MAX_FRAMES,
                               &(struct walk_hints){{0}}, &quick_end);
    seen.quick += quick.depth > 0;
    seen.disagreements +=
        quick.depth && memcmp(quick_frames, frames, walk.depth * sizeof *frames) != 0;
    seen.disagreements += quick.depth && !agrees(&quick, quick_end, &expected);
    struct log_frame named[MAX_FRAMES];
    seen.unnamed += name_frames(frames, walk.depth, named) != walk.depth;
    check_following_code(start, &window, &view, &expected);
    if (cpu_interruption(context, SIGURG) == INTERRUPTED_IN_KERNEL) {
        check_as_blocked(start, &window, &view, &expected);
    }

    seen.points++;
    seen.without_unwind_data += !has_unwind_data;
    seen.in_vdso += is_in_vdso;
    seen.in_loader += range && range->start == getauxval(AT_BASE);
    seen.through_signal_frames += expected.signal_frames > 1;
}

/* Not by raise, which before glibc 2.34 blocks the signal of each step. */
static void step_through_subject(int number)
{
    (void)number;
    kill(getpid(), SIGUSR1);
    run_subject();
    kill(getpid(), SIGUSR1);
}

static void raise_inner_signal(int number)
{
    (void)number;
    raise(SIGUSR2);
}

TEST(the_walker_agrees_with_libgcc_at_every_instruction)
{
    assert_int_equal(collector_prepare(), 0);
    require(modules_open());
    struct trace warm_up = {0};
    _Unwind_Backtrace(note_frame, &warm_up);
    stepper_prepare(on_step);
    handle_with_trampoline_in_module(SIGUSR2, step_through_subject);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = raise_inner_signal}, NULL);

    step_through_subject(0);
    raise(SIGHUP);

    print_message("%ld points: %ld in the vDSO, %ld in the loader, %ld under a signal frame\n",
                  seen.points, seen.in_vdso, seen.in_loader, seen.through_signal_frames);
    print_message("%ld by the quick walk, %ld with no unwind data, %ld by following the code\n",
                  seen.quick, seen.without_unwind_data, seen.by_following_code);
    assert_int_equal(seen.disagreements, 0);
    assert_int_equal(seen.unnamed, 0);
    assert_true(seen.points > 10000 && seen.quick > 5000);
    assert_true(seen.in_loader > 0 && seen.through_signal_frames > 0);
    assert_true(seen.by_following_code > seen.points / 2);
    /* The trap flag of x86-64 passes over the instruction after a system call. */
    assert_true(CPU_CALL_PUSH_SIZE > 0 || seen.in_frameless_system_call == 2);
}

TEST(those_instructions_included_the_vdsos)
{
    if (!getauxval(AT_SYSINFO_EHDR)) {
        skip_because("this process has no vDSO");
    }
    assert_true(seen.in_vdso > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_walker_agrees_with_libgcc_at_every_instruction),
        cmocka_unit_test(those_instructions_included_the_vdsos),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
