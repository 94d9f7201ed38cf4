/* function_names FILE: names the hexadecimal addresses on its input, as the collector would. */
#include "collector/collector.h"
#include "process/module.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MAPPED_SIZE = 1 << 24 };

int main(int count, char **arguments)
{
    int file = count == 2 ? open(arguments[1], O_RDONLY) : -1;
    void *mapping = mmap(NULL, MAPPED_SIZE, PROT_READ, MAP_PRIVATE, file, 0);
    if (mapping == MAP_FAILED || collector_prepare() != 0 || !rules_open()) {
        return 1;
    }
    uintptr_t start = (uintptr_t)mapping;
    struct module *module = module_create(start, start + MAPPED_SIZE, arguments[1]);
    module_is_code(module, start); /* which reads its headers */
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uintptr_t address = strtoull(line, NULL, 16);
        const char *name = module_function_at(module, module->image.bias + address)->name;
        printf("%" PRIxPTR " %s\n", address, name ? name : "-");
    }
    module_destroy(module);
    return 0;
}
