/* Compiled methods have frames of a fixed size, and use the frame pointer as any other register.
 * The interpreter and most stubs keep it. An interrupted frame may be half made or half gone, so
 * there the code is followed to its return. */
#include "stacks/java_step.h"

#include "runtimes/generated_code.h"
#include "runtimes/hotspot.h"
#include "stacks/bare_step.h"
#include "stacks/code_reading.h"

enum {
    WORD = sizeof(uintptr_t),
    /* From the frame pointer of an interpreted frame. */
    CALLERS_SP_SLOT = -WORD,
    METHOD_SLOT = -3 * WORD,
    FRAME_ALIGNMENT = 16,
    LONGEST_EPILOGUE = 8,
    LONGEST_PATH = 2000,
    LARGEST_FRAME_WORDS = 1 << 18,
};

/* The interpreter pushes return addresses of its own, which follow no call. */
static bool can_java_return_to(struct code_view *view, uintptr_t address)
{
    const struct java_site *site = hotspot_site_at(view, address, true, generated_code_time());
    return (site && site->kind == JAVA_INTERPRETER) || can_be_returned_to(view, address);
}

static void record_function(struct walk *walk, uintptr_t function)
{
    if (walk->depth < walk->max_depth) {
        walk_record_frame(walk, NULL);
        walk->frames[walk->depth - 1] = raw_frame_make(function, false, 0);
    }
}

/* Gives 0 where the frame does not reach that far yet. */
static uintptr_t read_frame_slot(const struct walk *walk, const struct stack_window *window,
                                 intptr_t offset)
{
    uintptr_t slot = walk->registers.values[CPU_FP] + (uintptr_t)offset;
    uintptr_t value;
    bool is_there = walk->registers.known >> CPU_FP & 1 && slot >= walk->registers.values[CPU_SP] &&
                    stack_window_read(window, slot, &value);
    return is_there ? value : 0;
}

static void record_functions(struct walk *walk, const struct stack_window *window,
                             const struct java_site *site)
{
    uint64_t time_ns = generated_code_time();
    uintptr_t method =
        site->kind == JAVA_INTERPRETER ? read_frame_slot(walk, window, METHOD_SLOT) : 0;
    if (method && hotspot_name_method(method, time_ns)) {
        record_function(walk, method);
        return;
    }
    for (uint32_t i = 0; i < site->count; i++) {
        bool is_named =
            site->kind != JAVA_COMPILED || hotspot_name_method(site->functions[i], time_ns);
        record_function(walk, is_named ? site->functions[i] : 0);
    }
}

/* The frame ends `size` bytes above the register, with a frame pointer and a return address. */
static struct rule rule_for_frame(unsigned base, int size)
{
    struct rule rule =
        rule_make(source_make(base, size, false), source_make(base, size - WORD, true));
    if (size > WORD) {
        rule.saved[0] = source_make(base, size - 2 * WORD, true);
    }
    return rule;
}

static bool try_rule(struct walk *walk, struct rule rule, const struct stack_window *window,
                     struct code_view *view)
{
    struct walk trial = *walk;
    if (!walk_step(&trial, &rule, window) || !can_java_return_to(view, trial.registers.pc)) {
        return false;
    }
    *walk = trial;
    return true;
}

/* The interpreter makes room for its locals in a compiled caller's frame, and notes where that had
 * ended. */
static bool step_out_of_interpreter(struct walk *walk, const struct stack_window *window,
                                    struct code_view *view)
{
    struct rule rule = rule_for_frame(CPU_FP, 2 * WORD);
    if (read_frame_slot(walk, window, CALLERS_SP_SLOT)) {
        rule.sp = source_make(CPU_FP, CALLERS_SP_SLOT, true);
    }
    return walk->is_at_return_address ? walk_step(walk, &rule, window)
                                      : try_rule(walk, rule, window, view);
}

/* Frames are aligned, but some inlined code pushes registers for a while, as that of
 * String.compareTo does. */
static bool step_out_of_body(struct walk *walk, const struct stack_window *window,
                             struct code_view *view, int size)
{
    int pushed = (int)(walk->registers.values[CPU_SP] % FRAME_ALIGNMENT);
    return try_rule(walk, rule_for_frame(CPU_SP, size + pushed), window, view) ||
           step_by_following_code(walk, window, view, LONGEST_PATH, can_java_return_to);
}

static bool step_out(struct walk *walk, const struct stack_window *window, struct code_view *view,
                     enum java_code kind, struct hotspot_blob blob)
{
    if (kind == JAVA_INTERPRETER) {
        return step_out_of_interpreter(walk, window, view);
    }
    bool is_fixed = blob.frame_words > 1 && blob.frame_words < LARGEST_FRAME_WORDS;
    struct rule rule = is_fixed ? rule_for_frame(CPU_SP, blob.frame_words * WORD)
                                : rule_for_frame(CPU_FP, 2 * WORD);
    if (walk->is_at_return_address) {
        return is_fixed ? walk_step(walk, &rule, window) : try_rule(walk, rule, window, view);
    }
    if (kind == JAVA_DISPATCH) {
        return try_rule(walk, rule_for_frame(CPU_SP, WORD), window, view);
    }
    bool is_past_prologue = is_fixed && blob.frame_complete >= 0 &&
                            walk->registers.pc >= blob.code + (uintptr_t)blob.frame_complete;
    if (step_by_following_code(walk, window, view,
                               is_past_prologue ? LONGEST_EPILOGUE : LONGEST_PATH,
                               can_java_return_to)) {
        return true;
    }
    if (is_past_prologue && kind == JAVA_COMPILED) {
        return step_out_of_body(walk, window, view, blob.frame_words * WORD);
    }
    return (is_past_prologue || kind == JAVA_STUB) && try_rule(walk, rule, window, view);
}

enum java_step step_through_java_frame(struct walk *walk, const struct stack_window *window,
                                       struct code_view *view)
{
    const struct java_site *site = hotspot_site_at(
        view, walk->registers.pc, walk->is_at_return_address, generated_code_time());
    if (!site) {
        return NOT_IN_JAVA;
    }
    record_functions(walk, window, site);
    return step_out(walk, window, view, site->kind, site->blob) ? STEPPED_OUT_OF_JAVA
                                                                : STUCK_IN_JAVA;
}
