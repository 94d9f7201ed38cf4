#include "outside/kernel_names.h"

#include "base/arena.h"
#include "base/failure.h"
#include "base/number_map.h"
#include "base/pool.h"
#include "process/module.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The list has no sizes, and nothing about code that was made after it was read. */
enum { LONGEST_FUNCTION = 1 << 16 };

struct kernel_symbol {
    uint64_t start;
    const char *name;
};

static struct {
    struct kernel_symbol *symbols; /* in order of address */
    size_t count;
    struct arena arena;
    struct number_map functions; /* by start */
    struct log_module module;
    struct log_function unknown;
} kernel;

/* Of several names for one address, the one with the fewest underscores in front comes last. */
static int compare_symbols(const void *left, const void *right)
{
    const struct kernel_symbol *a = left;
    const struct kernel_symbol *b = right;
    if (a->start != b->start) {
        return a->start < b->start ? -1 : 1;
    }
    return (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
}

/* "ADDRESS TYPE NAME". A user who may not know the addresses gets zeros. */
static void add_line(char *line, size_t *capacity)
{
    uint64_t start = strtoull(line, &line, 16);
    if (!start || strlen(line) <= strlen(" t ") || !strchr("tTwW", line[1])) {
        return;
    }
    line += strlen(" t ");
    const char *name = arena_copy_text(&kernel.arena, line, strcspn(line, "\t\n"));
    pool_require(name != NULL);
    kernel.symbols =
        pool_reserve(kernel.symbols, capacity, kernel.count + 1, sizeof *kernel.symbols);
    kernel.symbols[kernel.count++] = (struct kernel_symbol){start, name};
}

int kernel_names_load(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024];
    size_t capacity = 0;
    while (file && fgets(line, sizeof line, file)) {
        add_line(line, &capacity);
    }
    if (file) {
        fclose(file);
    }
    if (kernel.count == 0) {
        return failure(EPERM, "/proc/kallsyms does not show where the kernel's functions are; run "
                              "prof as root, with kernel.kptr_restrict below 2");
    }
    qsort(kernel.symbols, kernel.count, sizeof *kernel.symbols, compare_symbols);
    kernel.module = (struct log_module){
        .key = new_function_key(),
        .path = "[kernel]",
        .start = kernel.symbols[0].start,
        .end = kernel.symbols[kernel.count - 1].start + LONGEST_FUNCTION,
    };
    return 0;
}

static const struct kernel_symbol *symbol_at(uint64_t address)
{
    size_t low = 0;
    size_t high = kernel.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (kernel.symbols[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    bool is_within = low > 0 && address - kernel.symbols[low - 1].start < LONGEST_FUNCTION;
    return is_within ? &kernel.symbols[low - 1] : NULL;
}

struct log_frame kernel_frame(uint64_t address, bool is_return_address)
{
    const struct kernel_symbol *symbol = symbol_at(address - is_return_address);
    if (!symbol) {
        return (struct log_frame){&kernel.unknown, 0, is_return_address};
    }
    struct log_function *function =
        (void *)(uintptr_t)number_map_get(&kernel.functions, symbol->start);
    if (!function) {
        function = pool_alloc(1, sizeof *function);
        *function = (struct log_function){.key = new_function_key(),
                                          .module = &kernel.module,
                                          .name = symbol->name,
                                          .start = symbol->start};
        pool_require(number_map_put(&kernel.functions, symbol->start, (uintptr_t)function));
    }
    return (struct log_frame){function, (uint32_t)(address - symbol->start), is_return_address};
}
