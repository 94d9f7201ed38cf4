/* A rule of aarch64 in 16 bits, for quick_walk.c. */
#ifndef PROF_UNWIND_AARCH64_QUICK_RULE_H
#define PROF_UNWIND_AARCH64_QUICK_RULE_H

#include "unwind/quick_walk.h"

enum {
    WORD = sizeof(uintptr_t),
    STACK_UNIT = 16,

    SIZE_MASK = (1 << 9) - 1, /* the units from the base to the caller's stack pointer */
    /* The word that holds the return address. It is near the base, or, above a stack protector's
     * local variables, near the end of the frame; the slots from FIRST_END_SLOT count back from
     * there. */
    SLOT_SHIFT = 9,
    SLOT_MASK = 31,
    FIRST_END_SLOT = 16,
    IN_LINK_REGISTER = SLOT_MASK,
    SAVES_FP = 1 << 14, /* in the word below the return address */
    FROM_FP = 1 << 15,
    QUICK_NONE = 0,
    QUICK_ROOT = FROM_FP,
};

struct quick_registers {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
    uintptr_t link; /* 0 in all but the interrupted frame */
};

static inline struct quick_registers quick_registers_of(const ucontext_t *context)
{
    return (struct quick_registers){cpu_context_pc(context), cpu_context_sp(context),
                                    cpu_context_fp(context), context->uc_mcontext.regs[CPU_LINK]};
}

static inline bool is_register(struct source source, unsigned number)
{
    return !source.is_load && source.base == number && source.offset == 0;
}

static inline bool is_saved_in_frame(const struct rule *rule, struct source source)
{
    return source.is_load && source.base == BASE_CALLER_SP && source.offset < 0 &&
           source.offset % WORD == 0 && rule->sp.offset + source.offset >= 0;
}

/* Gives -1 if no slot fits. */
static inline int return_slot_of(const struct rule *rule)
{
    if (!is_saved_in_frame(rule, rule->pc)) {
        return is_register(rule->pc, CPU_LINK) ? IN_LINK_REGISTER : -1;
    }
    int from_base = (rule->sp.offset + rule->pc.offset) / WORD;
    int from_end = FIRST_END_SLOT + (-rule->pc.offset / WORD - 1);
    if (from_base < FIRST_END_SLOT) {
        return from_base;
    }
    return from_end < IN_LINK_REGISTER ? from_end : -1;
}

static inline unsigned quick_rule_of(const struct rule *rule)
{
    struct source fp = rule->saved[0];
    int size = rule->sp.offset / STACK_UNIT;
    int slot = return_slot_of(rule);
    bool keeps_fp = is_register(fp, CPU_FP);
    bool saves_fp = slot != IN_LINK_REGISTER && is_saved_in_frame(rule, fp) &&
                    fp.offset == rule->pc.offset - WORD;
    bool fits = !rule->sp.is_load && (rule->sp.base == CPU_SP || rule->sp.base == CPU_FP) &&
                rule->sp.offset % STACK_UNIT == 0 && size >= 0 && size <= SIZE_MASK && slot >= 0 &&
                (keeps_fp || saves_fp);
    if (!fits) {
        return QUICK_NONE;
    }
    return (unsigned)size | (unsigned)slot << SLOT_SHIFT | (saves_fp ? SAVES_FP : 0) |
           (rule->sp.base == CPU_FP ? FROM_FP : 0);
}

static inline bool quick_rule_has_caller(unsigned rule)
{
    return rule != QUICK_NONE && rule != QUICK_ROOT;
}

static inline bool quick_step(struct quick_registers *registers, unsigned rule, uintptr_t top)
{
    uintptr_t base = rule & FROM_FP ? registers->fp : registers->sp;
    uintptr_t size = (uintptr_t)(rule & SIZE_MASK) * STACK_UNIT;
    if (base < registers->sp || base > top || size > top - base) {
        return false;
    }
    uintptr_t slot = rule >> SLOT_SHIFT & SLOT_MASK;
    uintptr_t place = slot < FIRST_END_SLOT ? base + slot * WORD
                                            : base + size - (slot - FIRST_END_SLOT + 1) * WORD;
    uintptr_t pc = slot == IN_LINK_REGISTER ? registers->link : stack_word_at(place);
    if (rule & SAVES_FP) {
        registers->fp = stack_word_at(place - WORD);
    }
    registers->pc = cpu_strip_signature(pc);
    registers->sp = base + size;
    registers->link = 0;
    return pc != 0;
}

#endif
