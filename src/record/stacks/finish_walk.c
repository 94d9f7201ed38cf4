#include "stacks/finish_walk.h"

#include "process/modules.h"
#include "runtimes/generated_code.h"
#include "stacks/bare_step.h"
#include "stacks/code_reading.h"
#include "stacks/generated_step.h"
#include "stacks/go_step.h"
#include "stacks/java_step.h"
#include "stacks/v8_frames.h"
#include "unwind/learner.h"

#include <sys/auxv.h>

enum { ENTRY_FRAME_SLACK = 64 };

extern void *__libc_stack_end;

static bool step_without_rule(struct walk *walk, const struct stack_window **window,
                              struct code_view *view, struct module *module,
                              const struct generated_code *code)
{
    if (code) {
        v8_identify_interpreted_frame(walk, *window, code);
        return step_out_of_generated_code(walk, *window, view, code);
    }
    if (module && module_is_go_code(module, walk_code_address(walk))) {
        return step_out_of_go_code(walk, window, module);
    }
    return step_out_of_bare_code(walk, *window, view);
}

/* The loader's entry code, which runs the constructors, has no unwind data. */
static bool is_in_loader_entry(const struct walk *walk, const struct module *module)
{
    uintptr_t sp = walk->registers.values[CPU_SP];
    return module && module->range.start == getauxval(AT_BASE) &&
           sp - ((uintptr_t)__libc_stack_end - ENTRY_FRAME_SLACK) <= 2 * ENTRY_FRAME_SLACK;
}

/* Where a trampoline has no unwind data, it is known by its code. Returns its start, or 0. */
static uintptr_t find_signal_trampoline(const struct walk *walk, struct module *module)
{
    uintptr_t pc = walk->registers.pc;
    if (starts_signal_trampoline(module, pc)) {
        return pc;
    }
    uintptr_t start = pc - CPU_SIGNAL_RETURN_CALL;
    return !walk->is_at_return_address && starts_signal_trampoline(module, start) ? start : 0;
}

/* From now on the handler passes it too, if it is in a module. */
static bool pass_signal_trampoline(struct walk *walk, const struct stack_window *window,
                                   struct module *module, uintptr_t start)
{
    if (module) {
        learn_signal_trampoline(&module->range, start);
    }
    return walk_past_signal_frame(walk, module ? &module->range : NULL, window);
}

enum walk_end finish_walk(struct walk *walk, const struct stack_window *window,
                          struct code_view *view)
{
    for (;;) {
        enum walk_end end = walk_stack(walk, window, view);
        if (end == WALK_AT_ROOT || end == WALK_TOO_DEEP || end == WALK_BROKEN) {
            return end;
        }
        if (walk->depth == walk->max_depth) {
            return WALK_TOO_DEEP;
        }
        if (end == WALK_NEEDS_WINDOW && walk->left && window != &walk->left->window) {
            window = &walk->left->window;
            continue;
        }
        uintptr_t address = walk_code_address(walk);
        struct module *module = modules_find(view, address);
        enum java_step java = module ? NOT_IN_JAVA : step_through_java_frame(walk, window, view);
        if (java == STEPPED_OUT_OF_JAVA) {
            continue;
        }
        if (java == STUCK_IN_JAVA) {
            return WALK_BROKEN;
        }
        /* Asked first, as a search for unwind data that is not there would fail every time. */
        const struct generated_code *code = generated_code_at(address);
        uintptr_t trampoline =
            CPU_HAS_SIGNAL_UNWIND_DATA ? 0 : find_signal_trampoline(walk, module);
        if (trampoline) {
            if (!pass_signal_trampoline(walk, window, module, trampoline)) {
                return WALK_BROKEN;
            }
            continue;
        }
        if (end == WALK_NEEDS_RULE && module && !code && module_learn(module, address)) {
            continue;
        }
        walk_record_frame(walk, module ? &module->range : NULL);
        if (is_in_loader_entry(walk, module)) {
            return WALK_AT_ROOT;
        }
        if (end != WALK_NEEDS_RULE || !step_without_rule(walk, &window, view, module, code)) {
            return module && is_bare_root(module, walk->registers.pc) ? WALK_AT_ROOT : WALK_BROKEN;
        }
    }
}
