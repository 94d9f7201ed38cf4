/* A frame pointer points to a pair of words: the caller's frame pointer and a return address.
 * Earlier calls leave such pairs all over a function's local variables, and they may well lead to
 * the root, so the search starts beyond the locals that the function's prologue sets aside. */
#include "stacks/blocked_walk.h"

#include "process/modules.h"
#include "stacks/blocked_leaf.h"
#include "stacks/code_reading.h"
#include "stacks/finish_walk.h"

enum {
    PROLOGUE_SIZE = 96,
    LONGEST_CODE = 16 * 1024,
    /* Beyond the locals there are only saved registers, unless the frame has grown since. */
    SAVED_REGISTERS_SIZE = (CPU_SAVED_COUNT + 1) * sizeof(uintptr_t),
    LONGEST_SEARCH = 64 * 1024,
    MOST_TRIAL_WALKS = 16,
};

struct search {
    struct walk start; /* at the frame that needs the pointer */
    const struct stack_window *window;
    struct code_view *view;
    uintptr_t function; /* its start, or 0 */
    uintptr_t lowest_fp;
    bool may_have_grown; /* as by alloca, so that old frames may lie anywhere in it */
};

static void read_function(struct search *search)
{
    uintptr_t address = walk_code_address(&search->start);
    struct module *module = modules_find(search->view, address);
    const struct log_function *function = module ? module_function_at(module, address) : NULL;
    search->lowest_fp = search->start.registers.values[CPU_SP];
    search->may_have_grown = true;
    if (!function || !function->module) {
        return;
    }
    search->function = function->module->bias + function->start;
    uint8_t code[LONGEST_CODE];
    size_t size =
        address - search->function < sizeof code ? address - search->function : sizeof code;
    if (module_read(module, search->function, code, size)) {
        search->lowest_fp +=
            cpu_least_frame_size(code, size < PROLOGUE_SIZE ? size : PROLOGUE_SIZE);
        search->may_have_grown = cpu_may_grow_frame(code, size);
    }
}

static bool holds_return_address(const struct search *search, uintptr_t fp, uintptr_t *target)
{
    uintptr_t caller;
    if (!stack_window_read(search->window, fp + sizeof fp, &caller)) {
        return false;
    }
    caller = cpu_strip_signature(caller);
    struct module *module = modules_find(search->view, caller - 1);
    return module && follows_call(module, caller, target);
}

static enum walk_end walk_from(const struct search *search, uintptr_t fp, struct walk *walk)
{
    *walk = search->start;
    walk->registers.values[CPU_FP] = fp;
    walk->registers.known |= 1U << CPU_FP;
    return finish_walk(walk, search->window, search->view);
}

/* Returns 0 where the stack does not settle it: a short stack is better than an invented one. */
static uintptr_t find_frame_pointer(const struct search *search)
{
    bool has_passed_candidate = false;
    int trials = 0;
    for (uintptr_t offset = 0; offset < LONGEST_SEARCH && trials < MOST_TRIAL_WALKS;
         offset += sizeof offset) {
        uintptr_t fp = search->lowest_fp + offset;
        uintptr_t target;
        if (!holds_return_address(search, fp, &target)) {
            continue;
        }
        bool is_called_there = target && target == search->function;
        bool is_in_place = offset <= SAVED_REGISTERS_SIZE;
        if (is_called_there && is_in_place) {
            return fp;
        }
        if (!is_called_there && search->may_have_grown) {
            continue;
        }
        struct walk trial;
        trials++;
        if (walk_from(search, fp, &trial) == WALK_BROKEN) {
            continue;
        }
        /* A call to other code may be a stale one, or may have come here by a stub or a jump. */
        if (is_called_there || is_in_place || (!target && !has_passed_candidate)) {
            return fp;
        }
        has_passed_candidate = true;
    }
    return 0;
}

static bool has_stopped_for_frame_pointer(const struct search *search)
{
    /* With room for one frame more, walk_stack says why it cannot pass the last one. */
    struct walk again = search->start;
    again.max_depth = again.depth + 1;
    return !(again.registers.known >> CPU_FP & 1) &&
           walk_stack(&again, search->window, search->view) == WALK_NEEDS_REGISTER;
}

enum walk_end blocked_walk(struct walk *walk, const struct stack_window *window,
                           struct code_view *view)
{
    enum walk_end end = finish_walk(walk, window, view);
    if (end != WALK_BROKEN || walk->depth == 0) {
        return end;
    }
    struct search search = {.start = *walk, .window = window, .view = view};
    search.start.depth--;
    if (!has_stopped_for_frame_pointer(&search)) {
        return walk->depth == 1 ? walk_from_blocked_leaf(walk, window, view) : end;
    }
    read_function(&search);
    uintptr_t fp = find_frame_pointer(&search);
    return fp ? walk_from(&search, fp, walk) : WALK_BROKEN;
}
