#include "stacks/call_helpers.h"

#include "process/modules.h"
#include "stacks/code_reading.h"

#include <string.h>

enum { MOST_HELPERS = 3, SYSTEM_CALL_SIZE = CPU_SIGNAL_RETURN_SIZE - CPU_SIGNAL_RETURN_CALL };

static bool is_helper(const struct log_stack *stack, uint32_t index)
{
    const struct log_function *function = stack->frames[index].function;
    return index + 1 < stack->depth && function->module &&
           stack->frames[index + 1].function->module == function->module &&
           (!function->name || strstr(function->name, "syscall_cancel"));
}

static bool follows_system_call_in_libc(raw_frame frame)
{
    uintptr_t address = raw_frame_address(frame);
    struct module *module = modules_find_by_id(raw_frame_module(frame), address);
    uint8_t code[SYSTEM_CALL_SIZE];
    return module && strstr(module->log.path, "/libc.so.6") &&
           read_code(module, address - sizeof code, code, sizeof code) &&
           memcmp(code, cpu_signal_return + CPU_SIGNAL_RETURN_CALL, sizeof code) == 0;
}

struct log_stack without_call_helpers(struct log_stack stack, const raw_frame *raw)
{
    uint32_t count = 0;
    while (count < MOST_HELPERS && count < stack.depth && is_helper(&stack, count)) {
        count++;
    }
    if (count && follows_system_call_in_libc(raw[0])) {
        stack.frames += count;
        stack.depth -= count;
    }
    return stack;
}
