#include "unwind/quick_walk.h"

#include "base/memory.h"
#include "quick_rule.h"

enum {
    RULE_BITS = 16,
    CACHE_BITS = 11,
    ENTRIES_PER_LINE = 8,
};

/* Relaxed: each entry stands alone, and stays true for as long as the process lives. */
LARGE_VARIABLE static _Alignas(64) _Atomic uint64_t cache[1 << CACHE_BITS];

static unsigned look_up(uintptr_t address)
{
    const struct code_range *range = code_map_find_permanent(address);
    rule_id id = range ? rule_table_find(&range->rules, address - range->start) : RULE_UNLEARNED;
    if (id >= RULE_FIRST_ORDINARY) {
        return quick_rule_of(&all_rules[id]);
    }
    return id == RULE_ROOT ? QUICK_ROOT : QUICK_NONE;
}

static unsigned rule_at(uintptr_t address, uint8_t *hint)
{
    size_t index = (address ^ address >> CACHE_BITS) % (1 << CACHE_BITS);
    *hint = (uint8_t)(index / ENTRIES_PER_LINE);
    _Atomic uint64_t *place = &cache[index];
    uint64_t entry = atomic_load_explicit(place, memory_order_relaxed);
    if (__builtin_expect(entry >> RULE_BITS == address, true)) {
        return (uint16_t)entry;
    }
    unsigned rule = look_up(address);
    if (rule != QUICK_NONE) {
        atomic_store_explicit(place, address << RULE_BITS | rule, memory_order_relaxed);
    }
    return rule;
}

void walk_prefetch(const struct walk_hints *hints)
{
    for (size_t i = 0; i < HINT_COUNT; i++) {
        __builtin_prefetch(
            (const void *)(uintptr_t)&cache[(size_t)hints->lines[i] * ENTRIES_PER_LINE]);
    }
}

uint32_t walk_quickly(const ucontext_t *context, uintptr_t top, raw_frame *frames,
                      uintptr_t *stack_pointers, uint32_t max_depth, struct walk_hints *hints,
                      enum walk_end *end)
{
    struct quick_registers registers = quick_registers_of(context);
    frames[0] = raw_frame_make(registers.pc, false, 0);
    unsigned rule = rule_at(registers.pc, &hints->lines[0]);
    if (stack_pointers) {
        stack_pointers[0] = registers.sp;
    }
    uint32_t depth = 1;
    for (; quick_rule_has_caller(rule) && depth < max_depth; depth++) {
        if (!quick_step(&registers, rule, top)) {
            return 0;
        }
        frames[depth] = raw_frame_make(registers.pc, true, 0);
        if (stack_pointers) {
            stack_pointers[depth] = registers.sp;
        }
        rule = rule_at(registers.pc - 1, &hints->lines[depth % HINT_COUNT]);
    }
    *end = rule == QUICK_ROOT ? WALK_AT_ROOT : WALK_TOO_DEEP;
    return rule == QUICK_NONE ? 0 : depth;
}
