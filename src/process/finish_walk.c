#include "process/finish_walk.h"

#include "process/modules.h"
#include "runtimes/generated_code.h"
#include "runtimes/generated_step.h"
#include "runtimes/v8_frames.h"

#include <sys/auxv.h>

enum {
    LONGEST_SEARCH_FOR_SETUP = 4096,
    ENTRY_FRAME_SLACK = 64,
};

extern void *__libc_stack_end;

static bool read_code(struct module *module, uintptr_t address, void *out, size_t size)
{
    if (!module) {
        return generated_code_read(address, out, size);
    }
    return module_is_code(module, address) && module_read(module, address, out, size);
}

bool follows_call(struct module *module, uintptr_t address, uintptr_t *target)
{
    uint8_t before[CPU_LONGEST_CALL];
    return read_code(module, address - sizeof before, before, sizeof before) &&
           cpu_follows_call(before, address, target);
}

static bool is_return_address(struct code_view *view, uintptr_t address, uintptr_t *target)
{
    return follows_call(modules_find(view, address - 1), address, target);
}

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

/* `code` may be NULL. */
static bool step_without_rule(struct walk *walk, const struct stack_window *window,
                              struct code_view *view, const struct generated_code *code)
{
    if (!code) {
        return step_out_of_stub(walk, window, view) || step_by_frame_pointer(walk, window, view);
    }
    v8_identify_interpreted_frame(walk, window, code);
    return step_out_of_generated_code(walk, window, view, code);
}

/* The loader's entry code, which runs the constructors, has no unwind data. */
static bool is_in_loader_entry(const struct walk *walk, const struct module *module)
{
    uintptr_t sp = walk->registers.values[CPU_SP];
    return module && module->range.start == getauxval(AT_BASE) &&
           sp - ((uintptr_t)__libc_stack_end - ENTRY_FRAME_SLACK) <= 2 * ENTRY_FRAME_SLACK;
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
        uintptr_t address = walk_code_address(walk);
        struct module *module = modules_find(view, address);
        /* Asked first, as a search for unwind data that is not there would fail every time. */
        const struct generated_code *code = generated_code_at(address);
        if (end == WALK_NEEDS_RULE && module && !code && module_learn(module, address)) {
            continue;
        }
        walk_record_frame(walk, module ? &module->range : NULL);
        if (is_in_loader_entry(walk, module)) {
            return WALK_AT_ROOT;
        }
        if (end != WALK_NEEDS_RULE || !step_without_rule(walk, window, view, code)) {
            return WALK_BROKEN;
        }
    }
}
