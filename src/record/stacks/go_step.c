/* Whether such a function has switched stacks depends on the run, and where it keeps the old stack
 * pointer depends on the version. So each place that may hold its return address is tried, and one
 * counts only if the address follows a direct call of this very function.
 *
 * From outside there is no copy of the goroutine's stack, and it has changed by the time that we
 * could read it. But Go keeps frame pointers, which the kernel follows when it takes a sample. */
#include "stacks/go_step.h"

#include "process/subject.h"
#include "sampler/goroutine.h"
#include "stacks/code_reading.h"

#include <string.h>

enum {
    WORD = sizeof(uintptr_t),
    SYSTEMSTACK_START_SIZE = 96,
    LARGEST_SCRATCH_SPACE = 80, /* that such a function takes below its frame */
    OLD_ASMCGOCALL_SP = 40,     /* where it keeps the stack pointer, before Go 1.21 */
    MOST_CLOSURES = 16,
    LARGEST_SEARCHED_FUNCTION = 16 * 1024,
};

struct go_frame {
    struct module *module;
    uintptr_t function;
    uint32_t size; /* without the return address */
};

static int32_t number_at(const uint8_t *code)
{
    int32_t number;
    memcpy(&number, code, sizeof number);
    return number;
}

/* `end` follows the load of the running `g` into %rax, at `address`. Returns 0 for unknown code. */
static int32_t offset_from_thread_pointer(const uint8_t *end, uintptr_t address)
{
    if (memcmp(end - 9, "\x64\x48\x8b\x04\x25", 5) == 0) { /* mov %fs:offset,%rax */
        return number_at(end - 4);
    }
    if (memcmp(end - 11, "\x48\xc7\xc1", 3) == 0) { /* mov $offset,%rcx; mov %fs:(%rcx),%rax */
        return number_at(end - 8);
    }
    int32_t offset;
    uintptr_t slot = address - 4 + (uintptr_t)(intptr_t)number_at(end - 8);
    bool is_in_slot = memcmp(end - 11, "\x48\x8b\x0d", 3) == 0; /* mov slot(%rip),%rcx; likewise */
    return is_in_slot && subject_read(&offset, slot, sizeof offset) ? offset : 0;
}

/* Stripped programs describe their data nowhere, so the offsets are read from code that uses them.
 */
void go_find_goroutines(struct module *module)
{
    if (CPU_ELF_MACHINE != EM_X86_64 || goroutine_has_layout() || module->has_sought_goroutines) {
        return;
    }
    module->has_sought_goroutines = true;
    uintptr_t start = module_go_systemstack(module);
    uint8_t code[SYSTEMSTACK_START_SIZE];
    if (!start || !module_read(module, start, code, sizeof code)) {
        return;
    }
    /* mov m(%rax),%rbx and cmp curg(%rbx),%rax */
    const uint8_t *thread_load = memmem(code + 11, sizeof code - 11, "\x48\x8b\x58\x30", 4);
    const uint8_t *comparison = memmem(code, sizeof code - 4, "\x48\x3b\x83", 3);
    if (thread_load && comparison) {
        struct goroutine_layout layout = {
            offset_from_thread_pointer(thread_load, start + (uintptr_t)(thread_load - code)),
            number_at(comparison + 3)};
        if (layout.from_thread_pointer) {
            goroutine_set_layout(layout);
        }
    }
}

static bool is_called_from(const struct go_frame *frame, uintptr_t return_address)
{
    uintptr_t target;
    return follows_call(frame->module, return_address, &target) && target == frame->function;
}

/* Steps to the caller if `sp` is the frame's true stack pointer. */
static bool step_from(struct walk *walk, const struct go_frame *frame,
                      const struct stack_window *window, uintptr_t sp)
{
    struct registers *registers = &walk->registers;
    uintptr_t slot = sp + frame->size;
    uintptr_t caller;
    if (!stack_window_read(window, slot, &caller) || !is_called_from(frame, caller)) {
        return false;
    }
    if (frame->size) {
        stack_window_read(window, slot - WORD, &registers->values[CPU_FP]);
    }
    registers->pc = caller;
    registers->values[CPU_SP] = slot + WORD;
    registers->known = 1U << CPU_SP | (registers->known & 1U << CPU_FP);
    walk->is_at_return_address = true;
    return true;
}

/* The stack pointer that goes with the frame pointer, or 0. */
static uintptr_t sp_by_frame_pointer(const struct walk *walk, const struct go_frame *frame)
{
    bool has_own = frame->size && walk->registers.known >> CPU_FP & 1;
    return has_own ? walk->registers.values[CPU_FP] + WORD - frame->size : 0;
}

static bool step_on_same_stack(struct walk *walk, const struct go_frame *frame,
                               const struct stack_window *window)
{
    uintptr_t sp = walk->registers.values[CPU_SP];
    uintptr_t old_sp = sp_by_frame_pointer(walk, frame);
    if (!frame->size) {
        stack_window_read(window, sp + OLD_ASMCGOCALL_SP, &old_sp);
    }
    return (!walk->is_at_return_address && step_from(walk, frame, window, sp)) ||
           (old_sp - sp <= LARGEST_SCRATCH_SPACE && step_from(walk, frame, window, old_sp));
}

/* Finds the walk's frame pointer in the chain, by following that through the copied stack. Returns
 * the index of the return address beside it, or the chain's length. */
static uint32_t place_in_chain(const struct walk *walk, const struct stack_window *window)
{
    const struct frame_chain *chain = &walk->left->chain;
    uintptr_t fp = chain->first_fp;
    for (uint32_t i = 0; i < chain->length && walk->registers.known >> CPU_FP & 1; i++) {
        if (fp == walk->registers.values[CPU_FP]) {
            return i;
        }
        if (!stack_window_read(window, fp, &fp)) {
            break;
        }
    }
    return chain->length;
}

/* The return address of the first call of `frame`'s function in another one, or 0. */
static uintptr_t find_call(const struct go_frame *frame, uintptr_t function)
{
    struct go_extent extent;
    if (module_go_extent(frame->module, function, &extent) &&
        extent.end - extent.start <= LARGEST_SEARCHED_FUNCTION) {
        for (uintptr_t address = extent.start + 1; address <= extent.end; address++) {
            if (is_called_from(frame, address)) {
                return address;
            }
        }
    }
    return 0;
}

/* The function that a closure such as "runtime.gcBgMarkWorker.func2" is part of, or 0. It comes
 * just before its closures. */
static uintptr_t find_enclosing_function(struct module *module, uintptr_t closure)
{
    const struct log_function *function = module_function_at(module, closure);
    const char *name = function ? function->name : NULL;
    for (int i = 0; name && function && i < MOST_CLOSURES; i++) {
        function = module_function_at(module, module->log.bias + function->start - 1);
        size_t length = function && function->name ? strlen(function->name) : 0;
        if (length && strncmp(name, function->name, length) == 0 &&
            strncmp(name + length, ".func", strlen(".func")) == 0) {
            return module->log.bias + function->start;
        }
    }
    return 0;
}

/* Before Go 1.21 these functions have no frame, so the chain lacks their caller. That is what the
 * next frame has called, or else what the closure that systemstack runs belongs to. */
static void record_skipped_caller(struct walk *walk, const struct go_frame *frame, uintptr_t next)
{
    uintptr_t caller = 0;
    follows_call(frame->module, next, &caller);
    if (!caller && walk->depth > 1) {
        raw_frame callee = walk->frames[walk->depth - 2];
        caller = find_enclosing_function(frame->module,
                                         raw_frame_address(callee) - raw_frame_is_return(callee));
    }
    bool is_known = caller && find_call(frame, caller);
    walk->registers.pc = is_known ? caller : 0;
    walk->is_at_return_address = false;
    walk_record_frame(walk, is_known ? &frame->module->range : NULL);
}

/* Leaves the walk at the last of the chain that is Go's, with no stack to go on in. */
static bool follow_chain(struct walk *walk, const struct go_frame *frame,
                         const struct stack_window *window)
{
    const struct frame_chain *chain = &walk->left->chain;
    uint32_t index = place_in_chain(walk, window);
    if (index == chain->length || walk->depth == walk->max_depth ||
        !module_is_go_code(frame->module, chain->returns[index]) ||
        (frame->size && !is_called_from(frame, chain->returns[index]))) {
        return false;
    }
    if (!frame->size) {
        record_skipped_caller(walk, frame, chain->returns[index]);
    }
    walk->is_at_return_address = true;
    walk->registers.known = 0;
    walk->registers.pc = chain->returns[index];
    while (++index < chain->length && walk->depth < walk->max_depth &&
           module_is_go_code(frame->module, chain->returns[index])) {
        walk_record_frame(walk, &frame->module->range);
        walk->registers.pc = chain->returns[index];
    }
    return true;
}

/* It makes the same frame on both its stacks. On the goroutine's, it makes up a return into
 * systemstack_switch, which stands for the C in between, and may be that function's very start. */
static bool step_out_of_callback(struct walk *walk, const struct go_frame *frame,
                                 const struct stack_window *window)
{
    const struct log_function *function = module_function_at(frame->module, frame->function);
    struct rule rule = rule_make(source_make(CPU_SP, (int)frame->size + WORD, false),
                                 source_make(BASE_CALLER_SP, -WORD, true));
    if (!function || !function->name || !strstr(function->name, "runtime.cgocallback") ||
        !walk_step(walk, &rule, window)) {
        return false;
    }
    struct go_extent caller;
    if (module_go_extent(frame->module, walk->registers.pc, &caller)) {
        walk->is_at_return_address = caller.start != walk->registers.pc;
    }
    return true;
}

bool step_out_of_go_code(struct walk *walk, const struct stack_window **window,
                         struct module *module)
{
    struct go_extent extent;
    if (CPU_ELF_MACHINE != EM_X86_64 ||
        !module_go_extent(module, walk_code_address(walk), &extent)) {
        return false;
    }
    struct go_frame frame = {module, extent.start, extent.frame_size};
    if (step_out_of_callback(walk, &frame, *window) || step_on_same_stack(walk, &frame, *window)) {
        return true;
    }
    const struct left_stack *left = walk->left;
    if (!left) {
        go_find_goroutines(module); /* for later samples */
        return false;
    }
    if (*window == &left->window) {
        return false;
    }
    /* A call back from C may have moved the stack, and with it the frame pointer. */
    bool has_stepped = step_from(walk, &frame, &left->window, sp_by_frame_pointer(walk, &frame)) ||
                       step_from(walk, &frame, &left->window, left->sp) ||
                       follow_chain(walk, &frame, *window);
    *window = &left->window;
    return has_stepped;
}
