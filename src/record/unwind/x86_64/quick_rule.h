/* A rule of x86-64 in 16 bits, for quick_walk.c. */
#ifndef PROF_UNWIND_X86_64_QUICK_RULE_H
#define PROF_UNWIND_X86_64_QUICK_RULE_H

#include "unwind/quick_walk.h"

enum {
    WORD = sizeof(uintptr_t),

    /* The return address is always the word below the caller's stack pointer. */
    SIZE_MASK = (1 << 11) - 1, /* the words from the base to the caller's stack pointer */
    SLOT_SHIFT = 11, /* how many words below that the frame pointer is saved; 0: it is not */
    SLOT_MASK = 15,
    FROM_FP = 1 << 15,
    QUICK_NONE = 0,
    QUICK_ROOT = FROM_FP,
};

struct quick_registers {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
};

static inline struct quick_registers quick_registers_of(const ucontext_t *context)
{
    return (struct quick_registers){cpu_context_pc(context), cpu_context_sp(context),
                                    cpu_context_fp(context)};
}

static inline bool is_saved_in_frame(struct source source)
{
    return source.is_load && source.base == BASE_CALLER_SP && source.offset < 0 &&
           source.offset % WORD == 0;
}

static inline unsigned quick_rule_of(const struct rule *rule)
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

static inline bool quick_rule_has_caller(unsigned rule)
{
    return rule & SIZE_MASK;
}

static inline bool quick_step(struct quick_registers *registers, unsigned rule, uintptr_t top)
{
    uintptr_t base = rule & FROM_FP ? registers->fp : registers->sp;
    uintptr_t caller_sp = base + (uintptr_t)(rule & SIZE_MASK) * WORD;
    if (caller_sp < registers->sp + WORD || caller_sp > top) {
        return false;
    }
    /* The lowest slot is still within the red zone. Loading it anyway saves a branch. */
    uintptr_t slot = rule >> SLOT_SHIFT & SLOT_MASK;
    uintptr_t saved_fp = stack_word_at(caller_sp - (slot ? slot : 1) * WORD);
    registers->fp = slot ? saved_fp : registers->fp;
    registers->pc = stack_word_at(caller_sp - WORD);
    registers->sp = caller_sp;
    return true;
}

#endif
