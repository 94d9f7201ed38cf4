/* The caller's own return address is on the stack, and the call before that address names the
 * caller. It is believed only if it has a call to the leaf, its unwind data at that call leads back
 * to the same return address, and the walk then reaches the root. */
#include "stacks/blocked_leaf.h"

#include "base/safe_read.h"
#include "process/modules.h"
#include "stacks/code_reading.h"
#include "stacks/finish_walk.h"
#include "unwind/aarch64/instruction.h"

enum {
    LONGEST_SEARCH = 1024,
    MOST_CANDIDATES = 4,
    LONGEST_FUNCTION = 16 * 1024,
    ADDRESS_PAGE = 4096, /* the unit of adrp, whatever the size of a page */
};

#define LANDING_PAD 0xd503245fU /* bti c */

struct candidate {
    uintptr_t function;
    uintptr_t slot; /* where its return address is */
    uintptr_t return_address;
};

/* Looks through a PLT entry: adrp x16, page; ldr x17, [x16, #offset]. */
static uintptr_t real_target(struct code_view *view, uintptr_t target)
{
    struct module *module = modules_find(view, target);
    instruction code[3];
    if (!module || !read_code(module, target, code, sizeof code)) {
        return target;
    }
    size_t first = code[0] == LANDING_PAD;
    instruction adrp = code[first];
    instruction load = code[first + 1];
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) {
        return target;
    }
    intptr_t pages = (intptr_t)signed_bits_of(adrp, 5, 19) * 4 + bits_of(adrp, 29, 2);
    uintptr_t page = (target + first * sizeof adrp) / ADDRESS_PAGE + (uintptr_t)pages;
    uintptr_t slot = page * ADDRESS_PAGE + bits_of(load, 10, 12) * sizeof target;
    uintptr_t bound;
    return safe_read(&bound, slot, sizeof bound) ? cpu_strip_signature(bound) : target;
}

static uintptr_t function_start(struct module *module, uintptr_t address)
{
    const struct log_function *function = module ? module_function_at(module, address) : NULL;
    return function && function->module ? function->module->bias + function->start : 0;
}

/* Returns how many calls to `leaf` the function has, and the address after the last one. */
static int find_calls(struct code_view *view, uintptr_t function, uintptr_t leaf, uintptr_t *after)
{
    struct module *module = modules_find(view, function);
    int count = 0;
    instruction word;
    for (uintptr_t at = function; at - function < LONGEST_FUNCTION; at += sizeof word) {
        if (!module || !read_code(module, at, &word, sizeof word)) {
            break;
        }
        if (!is_direct_call(word)) {
            continue;
        }
        if (function_start(module, at) != function) {
            break;
        }
        if (real_target(view, destination_of(word, at)) == leaf) {
            *after = at + sizeof word;
            count++;
        }
    }
    return count;
}

static enum walk_end try_candidate(struct walk *walk, const struct stack_window *window,
                                   struct code_view *view, const struct candidate *caller)
{
    struct walk trial = *walk;
    struct registers *registers = &trial.registers;
    uintptr_t leaf = function_start(modules_find(view, registers->pc), registers->pc);
    int calls = find_calls(view, caller->function, leaf, &registers->values[CPU_LINK]);
    if (calls == 0) {
        return WALK_BROKEN;
    }
    trial.depth = 0;
    registers->values[CPU_FP] = caller->slot - sizeof caller->slot;
    registers->known |= 1U << CPU_LINK | 1U << CPU_FP;
    enum walk_end end = finish_walk(&trial, window, view);
    if (end == WALK_BROKEN || trial.depth < 3 ||
        raw_frame_address(trial.frames[2]) != caller->return_address) {
        return WALK_BROKEN;
    }
    if (calls > 1) { /* the function is known, but not the line */
        trial.frames[1] =
            raw_frame_make(caller->function, false, raw_frame_module(trial.frames[1]));
    }
    *walk = trial;
    return end;
}

static bool lacks_link_register(const struct walk *walk, struct code_view *view)
{
    uintptr_t pc = walk->registers.pc;
    const struct code_range *range = code_view_find(view, pc);
    rule_id id = range ? rule_table_find(&range->rules, pc - range->start) : RULE_UNLEARNED;
    return id >= RULE_FIRST_ORDINARY && all_rules[id].pc.base == CPU_LINK;
}

enum walk_end walk_from_blocked_leaf(struct walk *walk, const struct stack_window *window,
                                     struct code_view *view)
{
    if (!lacks_link_register(walk, view)) {
        return WALK_BROKEN;
    }
    uintptr_t sp = walk->registers.values[CPU_SP];
    int candidates = 0;
    uintptr_t word;
    for (uintptr_t slot = sp; slot - sp < LONGEST_SEARCH && candidates < MOST_CANDIDATES &&
                              stack_window_read(window, slot, &word);
         slot += sizeof word) {
        word = cpu_strip_signature(word);
        struct module *module = modules_find(view, word - 1);
        uintptr_t target;
        if (!module || !follows_call(module, word, &target) || !target) {
            continue;
        }
        candidates++;
        struct candidate caller = {real_target(view, target), slot, word};
        enum walk_end end = try_candidate(walk, window, view, &caller);
        if (end != WALK_BROKEN) {
            return end;
        }
    }
    return WALK_BROKEN;
}
