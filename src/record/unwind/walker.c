#include "unwind/walker.h"

static const uint8_t saved_registers[CPU_SAVED_COUNT] = {CPU_SAVED_REGISTERS};

static bool holds(const struct stack_window *window, uintptr_t address, size_t size)
{
    return address >= window->low && address < window->high && size <= window->high - address;
}

/* A host's sanitizer marks parts of its stack as forbidden. */
__attribute__((no_sanitize("address", "thread"))) bool
stack_window_read(const struct stack_window *window, uintptr_t address, uintptr_t *word)
{
    if (!holds(window, address, sizeof *word)) {
        return false;
    }
    __builtin_memcpy(word, window->bytes + (address - window->low), sizeof *word);
    return true;
}

static bool is_known(const struct registers *registers, unsigned number)
{
    return number < CPU_REGISTER_COUNT && (registers->known >> number & 1);
}

static bool evaluate(struct source source, const struct registers *registers, uintptr_t caller_sp,
                     const struct stack_window *window, uintptr_t *value)
{
    uintptr_t base = caller_sp;
    if (source.base != BASE_CALLER_SP) {
        if (!is_known(registers, source.base)) {
            return false;
        }
        base = registers->values[source.base];
    }
    *value = base + (uintptr_t)(intptr_t)source.offset;
    return !source.is_load || stack_window_read(window, *value, value);
}

__attribute__((always_inline)) static inline bool
step_by_rule(struct walk *walk, const struct rule *rule, const struct stack_window *window)
{
    struct registers *registers = &walk->registers;
    uintptr_t sp;
    uintptr_t pc;
    if (!evaluate(rule->sp, registers, 0, window, &sp) ||
        !evaluate(rule->pc, registers, sp, window, &pc)) {
        return false;
    }
    /* Stacks grow down. Only an interrupted function can have no frame at all. */
    if (sp < registers->values[CPU_SP] + walk->is_at_return_address || sp > window->high) {
        return false;
    }

    uintptr_t saved[CPU_SAVED_COUNT] = {0};
    uint32_t known = 1U << CPU_SP;
    for (int i = 0; i < CPU_SAVED_COUNT; i++) {
        if (evaluate(rule->saved[i], registers, sp, window, &saved[i])) {
            known |= 1U << saved_registers[i];
        }
    }
    for (int i = 0; i < CPU_SAVED_COUNT; i++) {
        registers->values[saved_registers[i]] = saved[i];
    }
    registers->values[CPU_SP] = sp;
    registers->pc = cpu_strip_signature(pc);
    registers->known = known;
    walk->is_at_return_address = true;
    return true;
}

bool walk_step(struct walk *walk, const struct rule *rule, const struct stack_window *window)
{
    return step_by_rule(walk, rule, window);
}

void walk_record_frame(struct walk *walk, const struct code_range *range)
{
    if (walk->stack_pointers) {
        walk->stack_pointers[walk->depth] = walk->registers.values[CPU_SP];
    }
    walk->frames[walk->depth++] = raw_frame_make(walk->registers.pc, walk->is_at_return_address,
                                                 range ? range->transient_id : 0);
}

bool walk_past_signal_frame(struct walk *walk, const struct code_range *range,
                            const struct stack_window *window)
{
    /* No call leads to the trampoline, and none to the code that was interrupted. */
    walk->is_at_return_address = false;
    walk_record_frame(walk, range);
    uintptr_t sp = walk->registers.values[CPU_SP];
    if (!holds(window, sp, cpu_signal_frame_size)) {
        return false;
    }
    cpu_registers_of_signal_frame(&walk->registers, window->bytes + (sp - window->low));
    return true;
}

enum walk_end walk_stack(struct walk *walk, const struct stack_window *window,
                         struct code_view *view)
{
    const struct code_range *range = NULL;
    while (walk->depth < walk->max_depth) {
        uintptr_t address = walk_code_address(walk);
        if (!range || address < range->start || address >= range->end) {
            range = code_view_find(view, address);
        }
        rule_id id = range ? rule_table_find(&range->rules, address - range->start) : 0;
        if (id == RULE_UNLEARNED) {
            return WALK_NEEDS_RULE;
        }
        if (id == RULE_SIGNAL_FRAME) {
            if (!walk_past_signal_frame(walk, range, window)) {
                return WALK_BROKEN;
            }
            if (!holds(window, walk->registers.values[CPU_SP], 1)) {
                return WALK_NEEDS_WINDOW;
            }
            continue;
        }
        if (id >= RULE_FIRST_ORDINARY && !is_known(&walk->registers, all_rules[id].sp.base)) {
            return WALK_NEEDS_REGISTER;
        }
        walk_record_frame(walk, range);
        if (id == RULE_ROOT) {
            return WALK_AT_ROOT;
        }
        if (id == RULE_UNUSABLE || !step_by_rule(walk, &all_rules[id], window)) {
            return WALK_BROKEN;
        }
    }
    return WALK_TOO_DEEP;
}
