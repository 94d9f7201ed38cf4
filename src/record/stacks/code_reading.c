#include "stacks/code_reading.h"

#include "process/modules.h"
#include "runtimes/generated_code.h"

#include <string.h>

bool read_code(struct module *module, uintptr_t address, void *out, size_t size)
{
    if (!module) {
        return generated_code_read(address, out, size);
    }
    return module_is_code(module, address) && module_read(module, address, out, size);
}

bool follows_call(struct module *module, uintptr_t address, uintptr_t *target)
{
    uint8_t before[CPU_LONGEST_CALL];
    return read_code(module, address - sizeof before, before, sizeof before) &&
           cpu_follows_call(before, address, target);
}

bool starts_signal_trampoline(struct module *module, uintptr_t address)
{
    uint8_t code[CPU_SIGNAL_RETURN_SIZE];
    return read_code(module, address, code, sizeof code) &&
           memcmp(code, cpu_signal_return, sizeof code) == 0;
}

bool is_return_address(struct code_view *view, uintptr_t address, uintptr_t *target)
{
    struct module *module = modules_find(view, address - 1);
    *target = 0;
    return follows_call(module, address, target) || starts_signal_trampoline(module, address);
}
