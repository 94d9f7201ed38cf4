#include "outside/sample_stack.h"

#include "outside/kernel_names.h"
#include "process/modules.h"
#include "runtimes/generated_code.h"
#include "sampler/capture.h"
#include "stacks/finish_walk.h"
#include "stacks/naming.h"

#include <string.h>

/* The rules of an epilogue still point to where registers were saved, though that is below the
 * stack pointer once they are popped, and so is not in the copy. But then the register itself has
 * the value, so it is put back there. */
static void restore_red_zone(struct perf_sample *sample, struct code_view *view)
{
    static const uint8_t saved_registers[CPU_SAVED_COUNT] = {CPU_SAVED_REGISTERS};
    const struct registers *registers = &sample->registers;
    memset(sample->stack, 0, CPU_RED_ZONE);
    struct module *module = modules_find(view, registers->pc);
    if (!module || !module_learn(module, registers->pc)) {
        return;
    }
    rule_id id = rule_table_find(&module->range.rules, registers->pc - module->range.start);
    const struct rule *rule = id >= RULE_FIRST_ORDINARY ? &all_rules[id] : NULL;
    if (!rule || rule->sp.base != CPU_SP || rule->sp.is_load) {
        return;
    }
    for (int i = 0; i < CPU_SAVED_COUNT; i++) {
        struct source source = rule->saved[i];
        int offset = source.offset + (source.base == BASE_CALLER_SP ? rule->sp.offset : 0);
        bool is_from_sp = source.base == BASE_CALLER_SP || source.base == CPU_SP;
        if (source.is_load && is_from_sp && offset >= -CPU_RED_ZONE &&
            offset <= -(int)sizeof(uintptr_t)) {
            memcpy(sample->stack + CPU_RED_ZONE + offset, &registers->values[saved_registers[i]],
                   sizeof(uintptr_t));
        }
    }
}

static struct log_stack user_stack(struct perf_sample *sample, uint32_t max_depth,
                                   struct log_frame *frames)
{
    static raw_frame raw[MAX_WALK_DEPTH];
    static struct code_view view; /* not live, so that it finds what the code map has and no more */
    restore_red_zone(sample, &view);
    uintptr_t sp = sample->registers.values[CPU_SP];
    struct stack_window window = {sp - CPU_RED_ZONE, sp + sample->stack_size, sample->stack};
    struct left_stack left = {.chain = {sample->registers.values[CPU_FP], sample->chain + 1,
                                        sample->chain_length ? sample->chain_length - 1 : 0}};
    struct walk walk = {
        .registers = sample->registers, .max_depth = max_depth, .frames = raw, .left = &left};
    enum walk_end end = finish_walk(&walk, &window, &view);
    uint32_t named = name_frames(raw, walk.depth, frames);
    return (struct log_stack){frames, named, end != WALK_AT_ROOT || named < walk.depth};
}

struct log_stack sample_stack(struct perf_record *record, struct address_space *space,
                              uint32_t max_depth)
{
    static struct log_frame frames[MAX_WALK_DEPTH];
    struct perf_sample *sample = &record->sample;
    uint32_t depth = 0;
    for (; depth < sample->kernel_depth && depth < max_depth; depth++) {
        frames[depth] = kernel_frame(sample->kernel_frames[depth], depth > 0);
    }
    if (!sample->has_user_stack) { /* in the kernel, there is then no caller to miss */
        return (struct log_stack){frames, depth, depth == 0 || depth < sample->kernel_depth};
    }
    address_space_select(space, record->tid);
    generated_code_look_at(record->time_ns);
    struct log_stack stack = user_stack(sample, max_depth - depth, frames + depth);
    return (struct log_stack){frames, depth + stack.depth, stack.is_truncated};
}
