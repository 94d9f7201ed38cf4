#include "unwind/quick_walk.h"

enum {
    WORD = sizeof(uintptr_t),
    RULE_BITS = 16,
    CACHE_BITS = 11,
    ENTRIES_PER_LINE = 8,

    /* A quick rule. The return address is always the word below the caller's stack pointer. */
    SIZE_MASK = (1 << 11) - 1, /* the words from the base to the caller's stack pointer */
    SLOT_SHIFT = 11, /* how many words below that the frame pointer is saved; 0: it is not */
    SLOT_MASK = 15,
    FROM_FP = 1 << 15,
    QUICK_NONE = 0,
    QUICK_ROOT = FROM_FP,
};

/* Relaxed: each entry stands alone, and stays true for as long as the process lives. */
static _Alignas(64) _Atomic uint64_t cache[1 << CACHE_BITS];

static bool is_saved_in_frame(struct source source)
{
    return source.is_load && source.base == BASE_CALLER_SP && source.offset < 0 &&
           source.offset % WORD == 0;
}

static unsigned shorten(const struct rule *rule)
{
    struct source fp = rule->saved[0];
    int size = rule->sp.offset / WORD;
    bool keeps_fp = !fp.is_load && fp.base == CPU_FP && fp.offset == 0;
    bool fits = !rule->sp.is_load && (rule->sp.base == CPU_SP || rule->sp.base == CPU_FP) &&
                rule->sp.offset % WORD == 0 && size > 0 && size <= SIZE_MASK &&
                is_saved_in_frame(rule->pc) && rule->pc.offset == -WORD &&
                (keeps_fp || (is_saved_in_frame(fp) && -fp.offset / WORD <= SLOT_MASK));
    if (!fits) {
        return QUICK_NONE;
    }
    unsigned slot = (unsigned)(-fp.offset / WORD);
    return (unsigned)size | slot << SLOT_SHIFT | (rule->sp.base == CPU_FP ? FROM_FP : 0);
}

static unsigned look_up(uintptr_t address)
{
    const struct code_range *range = code_map_find_permanent(address);
    rule_id id = range ? rule_table_find(&range->rules, address - range->start) : RULE_UNLEARNED;
    if (id >= RULE_FIRST_ORDINARY) {
        return shorten(&all_rules[id]);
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

/* A host's sanitizer marks parts of its stack as forbidden. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t word_at(uintptr_t address)
{
    uintptr_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

void walk_prefetch(const struct walk_hints *hints)
{
    for (size_t i = 0; i < HINT_COUNT; i++) {
        __builtin_prefetch(
            (const void *)(uintptr_t)&cache[(size_t)hints->lines[i] * ENTRIES_PER_LINE]);
    }
}

uint32_t walk_quickly(const ucontext_t *context, uintptr_t top, raw_frame *frames,
                      uint32_t max_depth, struct walk_hints *hints, enum walk_end *end)
{
    uintptr_t pc = cpu_context_pc(context);
    uintptr_t sp = cpu_context_sp(context);
    uintptr_t fp = cpu_context_fp(context);
    frames[0] = raw_frame_make(pc, false, 0);
    unsigned rule = rule_at(pc, &hints->lines[0]);
    uint32_t depth = 1;
    for (; rule & SIZE_MASK && depth < max_depth; depth++) {
        uintptr_t caller_sp = (rule & FROM_FP ? fp : sp) + (uintptr_t)(rule & SIZE_MASK) * WORD;
        if (caller_sp < sp + WORD || caller_sp > top) {
            return 0;
        }
        /* The lowest slot is still within the red zone. Loading it anyway saves a branch. */
        uintptr_t slot = rule >> SLOT_SHIFT & SLOT_MASK;
        uintptr_t saved_fp = word_at(caller_sp - (slot ? slot : 1) * WORD);
        fp = slot ? saved_fp : fp;
        pc = word_at(caller_sp - WORD);
        sp = caller_sp;
        frames[depth] = raw_frame_make(pc, true, 0);
        rule = rule_at(pc - 1, &hints->lines[depth % HINT_COUNT]);
    }
    *end = rule == QUICK_ROOT ? WALK_AT_ROOT : WALK_TOO_DEEP;
    return rule == QUICK_NONE ? 0 : depth;
}
