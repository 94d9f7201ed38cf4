#include "stacks/bare_step.h"

#include "process/modules.h"
#include "stacks/code_reading.h"

enum {
    LONGEST_SEARCH_FOR_SETUP = 4096,
    MOST_FOLLOWED_INSTRUCTIONS = 2000,
    LARGEST_START_UP_FRAME = 160,
};

static void move_to_caller(struct walk *walk, uintptr_t pc, uintptr_t sp)
{
    walk->registers.pc = pc;
    walk->registers.values[CPU_SP] = sp;
    walk->is_at_return_address = true;
}

/* Some linkers write no unwind data for the PLT. Its stubs leave the return address on top. */
static bool step_out_of_stub(struct walk *walk, const struct stack_window *window,
                             struct code_view *view)
{
    uintptr_t sp = walk->registers.values[CPU_SP];
    uintptr_t caller;
    uintptr_t target;
    if (walk->is_at_return_address || !stack_window_read(window, sp, &caller) ||
        !is_return_address(view, caller, &target) ||
        walk->registers.pc - target >= CPU_LONGEST_STUB) {
        return false;
    }
    move_to_caller(walk, caller, sp + sizeof caller);
    return true;
}

/* In a function that never set it, the frame pointer is a caller's, and would skip that caller. */
static bool has_own_frame(const struct walk *walk, struct code_view *view, uintptr_t call_target)
{
    uintptr_t pc = walk->registers.pc;
    struct module *module = modules_find(view, walk_code_address(walk));
    uint8_t code[LONGEST_SEARCH_FOR_SETUP];
    if (!walk->is_at_return_address && (!read_code(module, pc, code, 1) || cpu_is_return(code))) {
        return false;
    }
    struct module *called = call_target ? modules_find(view, call_target) : NULL;
    if (!module) {
        return !called; /* generated code has no known start, but no module calls it directly */
    }
    uintptr_t start = module_symbol_start(module, walk_code_address(walk));
    if (!start && called == module && pc - call_target < sizeof code &&
        !module_learn(module, call_target)) {
        start = call_target;
    }
    size_t size = pc - start < sizeof code ? pc - start : sizeof code;
    return start && read_code(module, start, code, size) && cpu_has_frame_setup(code, size);
}

static bool step_by_frame_pointer(struct walk *walk, const struct stack_window *window,
                                  struct code_view *view)
{
    struct registers *registers = &walk->registers;
    uintptr_t fp = registers->values[CPU_FP];
    uintptr_t caller_fp;
    uintptr_t caller;
    uintptr_t target;
    if (!(registers->known >> CPU_FP & 1) || fp < registers->values[CPU_SP] || fp % sizeof fp ||
        !stack_window_read(window, fp, &caller_fp) ||
        !stack_window_read(window, fp + sizeof fp, &caller) ||
        !is_return_address(view, caller, &target) || !has_own_frame(walk, view, target)) {
        return false;
    }
    move_to_caller(walk, caller, fp + 2 * sizeof fp);
    registers->values[CPU_FP] = caller_fp;
    registers->known = 1U << CPU_SP | 1U << CPU_FP;
    return true;
}

/* The functions that call main and a thread's function never return. Their frames are small, and
 * lie right under the root's. */
static bool step_to_root(struct walk *walk, const struct stack_window *window,
                         struct code_view *view)
{
    uintptr_t sp = walk->registers.values[CPU_SP];
    uintptr_t caller;
    for (uintptr_t slot = sp + sizeof sp;
         walk->is_at_return_address && slot < sp + LARGEST_START_UP_FRAME &&
         stack_window_read(window, slot, &caller);
         slot += 2 * sizeof sp) {
        struct module *module = modules_find(view, caller - 1);
        if (module && can_be_returned_to(view, caller)) {
            if (!is_bare_root(module, caller)) {
                return false;
            }
            move_to_caller(walk, caller, slot + sizeof slot);
            return true;
        }
    }
    return false;
}

bool step_out_of_bare_code(struct walk *walk, const struct stack_window *window,
                           struct code_view *view)
{
    if (step_out_of_stub(walk, window, view) || step_by_frame_pointer(walk, window, view)) {
        return true;
    }
    return step_by_following_code(walk, window, view, MOST_FOLLOWED_INSTRUCTIONS,
                                  can_be_returned_to) ||
           step_to_root(walk, window, view);
}
