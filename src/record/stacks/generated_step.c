#include "stacks/generated_step.h"

#include "base/number_map.h"
#include "process/modules.h"
#include "runtimes/generated_code.h"
#include "stacks/bare_step.h"
#include "stacks/code_reading.h"
#include "unwind/learner.h"

#include <string.h>

enum {
    WORD = sizeof(uintptr_t),
    LONGEST_SEARCH_FOR_SETUP = 48, /* some checks may come before it */
    MOST_TRAMPOLINE_INSTRUCTIONS = 16,
    MAX_REMEMBERED_RULES = 24000,
};

/* From a function's key and an offset in it to the rule that its unwind data gave. */
static struct number_map learned_rules;

/* The return address is `distance` bytes above the register, and the frame pointer is untouched. */
static struct rule rule_from(unsigned base, int distance)
{
    return rule_make(source_make(base, distance + WORD, false), source_make(base, distance, true));
}

static struct rule rule_at_entry(void)
{
    return rule_make(source_make(CPU_SP, CPU_CALL_PUSH_SIZE, false),
                     source_make(CPU_RETURN_BASE, 0, CPU_CALL_PUSH_SIZE > 0));
}

/* Whether the frame is not made yet, or gone again. */
static bool is_at_entry_or_return(const struct walk *walk, const struct generated_code *code)
{
    uintptr_t pc = walk->registers.pc;
    uint8_t bytes[CPU_RETURN_SIZE];
    return !walk->is_at_return_address &&
           (pc == code->function.start ||
            (generated_code_read(pc, bytes, sizeof bytes) && cpu_is_return(bytes)));
}

static bool looks_as_at_entry(const struct walk *walk, const struct stack_window *window,
                              struct code_view *view, const struct generated_code *code)
{
    struct walk trial = *walk;
    struct rule rule = rule_at_entry();
    if (!walk_step(&trial, &rule, window)) {
        return false;
    }
    uintptr_t call = walk_code_address(&trial);
    /* A link register may be left over from a call that this code has made. */
    if (CPU_CALL_PUSH_SIZE == 0 && call >= code->function.start && call < code->end) {
        return false;
    }
    struct module *module = modules_find(view, call);
    uintptr_t target;
    return (module || generated_code_at(call)) && follows_call(module, trial.registers.pc, &target);
}

static struct rule frame_pointer_rule(const struct walk *walk, const struct stack_window *window,
                                      struct code_view *view, const struct generated_code *code)
{
    uintptr_t start = code->function.start;
    uintptr_t offset = walk->registers.pc - start;
    uint8_t bytes[LONGEST_SEARCH_FOR_SETUP];
    size_t size = code->end - start < sizeof bytes ? code->end - start : sizeof bytes;
    if (!walk->is_at_return_address && generated_code_read(start, bytes, size)) {
        size_t setup = cpu_find_frame_setup(bytes, size);
        if (setup < size && offset <= setup + CPU_PUSH_FP_SIZE) {
            return offset > setup ? rule_from(CPU_SP, WORD) : rule_at_entry();
        }
        /* A perf map also lists stubs that make no frame, where the pointer would skip a caller. */
        if (setup == size && looks_as_at_entry(walk, window, view, code)) {
            return rule_at_entry();
        }
    }
    struct rule rule = rule_from(CPU_FP, WORD);
    rule.saved[0] = source_make(CPU_FP, 0, true);
    return rule;
}

/* The learner looks functions up in an .eh_frame_hdr, so it is shown one with a single entry. */
struct made_up_header {
    struct frame_header front;
    int32_t function_offset;
    int32_t entry_offset;
};

struct unwind_source {
    const struct generated_code *code;
    uintptr_t header_address;
    struct made_up_header header;
};

/* libunwind reads whole words, so there are zeros around the data. */
static bool read_unwind_data(void *context, uintptr_t address, void *out, size_t size)
{
    const struct unwind_source *source = context;
    const struct generated_code *code = source->code;
    if (address + WORD < code->unwind_address ||
        address > source->header_address + sizeof source->header) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        uintptr_t in_data = address + i - code->unwind_address;
        uintptr_t in_header = address + i - source->header_address;
        uint8_t byte = in_data < code->unwind_size ? code->unwind_data[in_data] : 0;
        const uint8_t *header = (const uint8_t *)&source->header;
        ((uint8_t *)out)[i] = in_header < sizeof source->header ? header[in_header] : byte;
    }
    return true;
}

/* Tries each entry in turn. One is a length, and then a word that is 0 only in a common entry. */
static rule_id learn_rule(const struct generated_code *code, uintptr_t address)
{
    struct unwind_source source = {
        .code = code,
        .header_address = (code->unwind_address + code->unwind_size + 2 * WORD) / WORD * WORD,
        .header = {.front = {FRAME_HEADER_VERSION, ENCODING_4_BYTES, ENCODING_4_BYTES,
                             ENCODING_TABLE, 0, 1},
                   .function_offset = INT32_MIN},
    };
    struct code_range range = {.start = code->function.start, .end = code->end};
    rule_table_init(&range.rules, range.end - range.start);
    struct unwind_data data = {&range, source.header_address, read_unwind_data, &source};
    uint32_t words[2];
    for (size_t offset = 0; offset + sizeof words <= code->unwind_size;
         offset += sizeof *words + words[0]) {
        memcpy(words, code->unwind_data + offset, sizeof words);
        source.header.entry_offset =
            (int32_t)(code->unwind_address + offset - source.header_address);
        if (words[0] == 0 || (words[1] != 0 && learn_function(&data, address))) {
            break;
        }
    }
    rule_id id = rule_table_find(&range.rules, address - range.start);
    rule_table_release(&range.rules);
    return id == RULE_UNLEARNED ? RULE_UNUSABLE : id;
}

static rule_id unwind_data_rule(const struct generated_code *code, uintptr_t address)
{
    uint64_t key = (uint64_t)code->function.key << 32 | (address - code->function.start);
    rule_id id = (rule_id)number_map_get(&learned_rules, key);
    if (id == RULE_UNLEARNED) {
        if (learned_rules.count >= MAX_REMEMBERED_RULES) {
            generated_steps_forget();
        }
        id = learn_rule(code, address);
        number_map_put(&learned_rules, key, id);
    }
    return id;
}

/* A perf map also lists code that calls others with no frame pointer, as Python's trampolines do.
 */
static bool is_short_and_without_frame_pointer(const struct generated_code *code)
{
    uint8_t bytes[LONGEST_SEARCH_FOR_SETUP];
    size_t size = code->end - code->function.start;
    return code->step == PROF_JIT_FRAME_POINTER && size <= sizeof bytes &&
           generated_code_read(code->function.start, bytes, size) &&
           !cpu_has_frame_setup(bytes, size);
}

bool step_out_of_generated_code(struct walk *walk, const struct stack_window *window,
                                struct code_view *view, const struct generated_code *code)
{
    if (code->step == PROF_JIT_UNWIND_DATA) {
        rule_id id = unwind_data_rule(code, walk_code_address(walk));
        return id >= RULE_FIRST_ORDINARY && walk_step(walk, &all_rules[id], window);
    }
    /* Only the code itself tells whether the return address is in the link register just now. */
    if (CPU_CALL_PUSH_SIZE == 0 && !walk->is_at_return_address &&
        step_out_of_bare_code(walk, window, view)) {
        return true;
    }
    if (is_short_and_without_frame_pointer(code) &&
        step_by_following_code(walk, window, view, MOST_TRAMPOLINE_INSTRUCTIONS,
                               can_be_returned_to)) {
        return true;
    }
    struct rule rule;
    if (is_at_entry_or_return(walk, code)) {
        rule = rule_at_entry();
    } else if (code->step == PROF_JIT_FIXED_FRAME) {
        rule = rule_from(CPU_SP, (int)code->frame_size);
    } else {
        rule = frame_pointer_rule(walk, window, view, code);
    }
    return walk_step(walk, &rule, window);
}

void generated_steps_forget(void)
{
    number_map_clear(&learned_rules);
}

void generated_steps_reset_after_fork(void)
{
    learned_rules = (struct number_map){0};
}
