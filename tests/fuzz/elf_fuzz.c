/* Takes the input as a module that a host has loaded, and does to it all that the collector would:
 * reads its headers, symbols and build id, and learns its unwind data. */
#include "collector/collector.h"
#include "stacks/code_reading.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAPPED_SIZE = 64 * 1024, ADDRESSES = 48 };

static void examine(struct module *module)
{
    for (uintptr_t i = 0; i < ADDRESSES; i++) {
        uintptr_t address = module->range.start + 0x200 + i * 43;
        uintptr_t target;
        module_learn(module, address);
        follows_call(module, address, &target);
        const struct log_function *function = module_function_at(module, address);
        if (!function || (function->name && strlen(function->name) >= FORMAT_MAX_STRING)) {
            abort();
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t mapping[MAPPED_SIZE] __attribute__((aligned(4096)));
    size = size < sizeof mapping ? size : sizeof mapping;
    memset(mapping, 0, sizeof mapping);
    memcpy(mapping, data, size);
    int file = memfd_create("module", 0);
    if (collector_prepare() != 0 || !rules_open() || write(file, data, size) != (ssize_t)size) {
        abort();
    }

    /* Once from its file, and once from memory, as after the file was deleted. */
    for (int has_file = 0; has_file < 2; has_file++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        uintptr_t start = (uintptr_t)mapping;
        struct module *module =
            module_create(start, start + sizeof mapping, has_file ? path : "[gone]");
        if (!module) {
            abort();
        }
        examine(module);
        module_destroy(module);
    }
    rules_close();
    close(file);
    return 0;
}
