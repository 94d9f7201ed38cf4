#include "stacks/code_reading.h"

#include "process/modules.h"
#include "runtimes/generated_code.h"

#include <string.h>

enum { LONGEST_ENTRY_CODE = 128 };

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

bool can_be_returned_to(struct code_view *view, uintptr_t address)
{
    uintptr_t target;
    return is_return_address(view, address, &target);
}

static bool follows_thread_start(struct module *module, uintptr_t address)
{
    /* xor %ebp,%ebp; pop %rdi; call *%r9 */
    static const uint8_t start[] = {0x31, 0xed, 0x5f, 0x41, 0xff, 0xd1};
    uint8_t code[sizeof start];
    return CPU_ELF_MACHINE == EM_X86_64 &&
           read_code(module, address - sizeof code, code, sizeof code) &&
           memcmp(code, start, sizeof code) == 0;
}

bool is_bare_root(struct module *module, uintptr_t address)
{
    const struct image *image = &module->image;
    return !module_learn(module, address) &&
           ((image->entry && address - (image->bias + image->entry) < LONGEST_ENTRY_CODE) ||
            follows_thread_start(module, address));
}
