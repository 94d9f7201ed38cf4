#include "stacks/call_helpers.h"

#include "base/safe_read.h"
#include "process/modules.h"
#include "stacks/code_reading.h"

#include <string.h>

enum { MOST_HELPERS = 5, SYSTEM_CALL_SIZE = CPU_SIGNAL_RETURN_SIZE - CPU_SIGNAL_RETURN_CALL };

static struct module *module_of(raw_frame frame)
{
    return modules_find_by_id(raw_frame_module(frame), raw_frame_address(frame));
}

static bool may_be_helper(const struct log_function *function)
{
    return function->module && (!function->name || strstr(function->name, "syscall_cancel"));
}

static bool follows_system_call_in_libc(raw_frame frame)
{
    struct module *module = module_of(frame);
    uint8_t code[SYSTEM_CALL_SIZE];
    return module && strstr(module->log.path, "/libc.so.6") &&
           read_code(module, raw_frame_address(frame) - sizeof code, code, sizeof code) &&
           memcmp(code, cpu_signal_return + CPU_SIGNAL_RETURN_CALL, sizeof code) == 0;
}

/* The function of `libc` that a frame has called through its PLT, or NULL. */
static const struct log_function *callee_of(raw_frame caller, struct module *libc)
{
    struct module *module = module_of(caller);
    uintptr_t stub;
    uint8_t code[CPU_LONGEST_STUB];
    if (!module || !follows_call(module, raw_frame_address(caller), &stub) ||
        !read_code(module, stub, code, sizeof code)) {
        return NULL;
    }
    uintptr_t slot = cpu_slot_of_stub(code, stub);
    uintptr_t callee;
    bool is_in_libc = slot && safe_read(&callee, slot, sizeof callee) &&
                      libc->range.start <= callee && callee < libc->range.end;
    return is_in_libc ? module_function_at(libc, callee) : NULL;
}

struct log_stack without_call_helpers(struct log_stack stack, const raw_frame *raw)
{
    if (stack.depth < 2 || !may_be_helper(stack.frames[0].function) ||
        !follows_system_call_in_libc(raw[0])) {
        return stack;
    }
    for (int i = 0; i < MOST_HELPERS && stack.depth > 1; i++) {
        const struct log_function *caller = stack.frames[1].function;
        if (!may_be_helper(stack.frames[0].function) || !caller->module) {
            break;
        }
        if (caller->module != stack.frames[0].function->module) {
            /* What the program called has jumped to the helper, and left no frame. */
            const struct log_function *called = callee_of(raw[i + 1], module_of(raw[0]));
            if (called && called->name) {
                *(struct log_frame *)(uintptr_t)stack.frames = (struct log_frame){called, 0, false};
            }
            break;
        }
        stack.frames++;
        stack.depth--;
    }
    return stack;
}
