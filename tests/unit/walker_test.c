/* Single-steps real code, and at every instruction compares our walk with that of libgcc's
 * unwinder. */
#include "process/finish_walk.h"
#include "process/modules.h"
#include "process/naming.h"
#include "recorder/collector.h"
#include "support/test.h"
#include "unwind/quick_walk.h"

#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unwind.h>

enum { MAX_FRAMES = 64, TRAP_FLAG = 0x100 };

extern void *__libc_stack_end;
void run_subject(void);

static struct {
    long points;
    long quick;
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

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    static struct code_view view;
    struct trace expected = {0};
    _Unwind_Backtrace(note_frame, &expected);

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
    seen.disagreements += !agrees(&walk, walk_stack(&walk, &window, &view), &expected);
    raw_frame quick_frames[MAX_FRAMES];
    struct walk quick = {.frames = quick_frames};
    enum walk_end quick_end;
    quick.depth = walk_quickly(context, window.high, quick_frames, MAX_FRAMES,
                               &(struct walk_hints){{0}}, &quick_end);
    seen.quick += quick.depth > 0;
    seen.disagreements +=
        quick.depth && memcmp(quick_frames, frames, walk.depth * sizeof *frames) != 0;
    seen.disagreements += quick.depth && !agrees(&quick, quick_end, &expected);
    struct log_frame named[MAX_FRAMES];
    seen.unnamed += name_frames(frames, walk.depth, named) != walk.depth;

    const struct code_range *range = code_map_find_permanent(start.registers.pc);
    seen.points++;
    seen.in_vdso += range && range->start == getauxval(AT_SYSINFO_EHDR);
    seen.in_loader += range && range->start == getauxval(AT_BASE);
    seen.through_signal_frames += expected.signal_frames > 1;
}

static void start_stepping(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= TRAP_FLAG;
}

static void step_through_subject(int number)
{
    (void)number;
    raise(SIGUSR1);
    run_subject();
    raise(SIGUSR1);
}

TEST(the_walker_agrees_with_libgcc_at_every_instruction)
{
    assert_int_equal(collector_prepare(), 0);
    require(modules_open());
    struct trace warm_up = {0};
    _Unwind_Backtrace(note_frame, &warm_up);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = start_stepping, .sa_flags = SA_SIGINFO},
              NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = step_through_subject}, NULL);

    step_through_subject(0);
    raise(SIGUSR2);

    print_message("%ld points: %ld in the vDSO, %ld in the loader, %ld under a signal frame\n",
                  seen.points, seen.in_vdso, seen.in_loader, seen.through_signal_frames);
    assert_int_equal(seen.disagreements, 0);
    assert_int_equal(seen.unnamed, 0);
    assert_true(seen.points > 10000 && seen.quick > 5000);
    assert_true(seen.in_vdso > 0 && seen.in_loader > 0 && seen.through_signal_frames > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_walker_agrees_with_libgcc_at_every_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
