#include "process/symbols.h"

#include "base/memory.h"
#include "unwind/cpu.h"

#include <string.h>

enum {
    SYMBOLS_PER_READ = 1024,
    MAX_SYMBOLS = 1 << 24,
    MAX_NAMES = 256,
    MAX_NEIGHBOURS = 16, /* aliases, or symbols nested in another */
    DIGIT_BITS = 11,
    DIGIT_VALUES = 1 << DIGIT_BITS,
};

static void add_if_function(struct symbols *symbols, const struct image *image,
                            const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    bool may_be_mapping = CPU_HAS_MAPPING_SYMBOLS && ELF64_ST_BIND(symbol->st_info) == STB_LOCAL &&
                          symbol->st_size == 0;
    bool may_be_function =
        type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && !may_be_mapping);
    uint64_t start = symbol->st_value - image->start;
    if (!may_be_function || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
        symbol->st_name == 0 || symbol->st_name > INT32_MAX || start > UINT32_MAX ||
        symbol->st_size > INT32_MAX || !image_is_code(image, symbol->st_value)) {
        return;
    }
    symbols->list[symbols->count++] = (struct symbol){
        .start = (uint32_t)start,
        .size = (uint32_t)symbol->st_size,
        .name = symbol->st_name & INT32_MAX,
        .is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL,
    };
}

static void sort_by_digit(const struct symbol *from, struct symbol *to, size_t count, int shift)
{
    uint32_t places[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        places[(from[i].start >> shift) % DIGIT_VALUES + 1]++;
    }
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++) {
        places[digit] += places[digit - 1];
    }
    for (size_t i = 0; i < count; i++) {
        to[places[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
    }
}

/* A radix sort, since qsort would call the host's malloc. It also trims the list to size. */
static void sort(struct symbols *symbols)
{
    struct symbol *sorted = memory_alloc(symbols->count * sizeof *sorted);
    if (sorted) {
        sort_by_digit(symbols->list, sorted, symbols->count, 0);
        sort_by_digit(sorted, symbols->list, symbols->count, DIGIT_BITS);
        sort_by_digit(symbols->list, sorted, symbols->count, 2 * DIGIT_BITS);
    }
    memory_free(symbols->list, symbols->capacity * sizeof *symbols->list);
    symbols->list = sorted;
    symbols->capacity = symbols->count;
    symbols->count = sorted ? symbols->count : 0;
}

void symbols_load(struct symbols *symbols, const struct image *image)
{
    *symbols = (struct symbols){0};
    const struct symbol_table *table = &symbols->table;
    if (!symbol_table_find(image, &symbols->table) || table->count > MAX_SYMBOLS) {
        return;
    }
    symbols->capacity = table->count;
    symbols->list = memory_alloc(symbols->capacity * sizeof *symbols->list);
    if (!symbols->list) {
        return;
    }
    for (uint64_t done = 0; done < table->count; done += SYMBOLS_PER_READ) {
        Elf64_Sym batch[SYMBOLS_PER_READ];
        size_t count =
            table->count - done < SYMBOLS_PER_READ ? table->count - done : SYMBOLS_PER_READ;
        uint64_t offset = table->symbols_offset + done * sizeof *batch;
        if (!image_read_file(image, offset, batch, count * sizeof *batch)) {
            break;
        }
        for (size_t i = 0; i < count; i++) {
            add_if_function(symbols, image, &batch[i]);
        }
    }
    sort(symbols);
}

void symbols_release(struct symbols *symbols)
{
    memory_free(symbols->list, symbols->capacity * sizeof *symbols->list);
    *symbols = (struct symbols){0};
}

const struct symbol *symbols_find(const struct symbols *symbols, const struct image *image,
                                  uint64_t address)
{
    uint64_t wanted = address - image->start;
    size_t low = 0;
    size_t high = symbols->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (symbols->list[middle].start <= wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const struct symbol *sizeless = NULL;
    for (size_t back = 1; back <= low && back <= MAX_NEIGHBOURS; back++) {
        const struct symbol *symbol = &symbols->list[low - back];
        if (wanted - symbol->start < symbol->size) {
            return symbol;
        }
        if (symbol->start == wanted) {
            sizeless = symbol;
        }
    }
    return sizeless;
}

/* Lower is plainer. */
static size_t oddness(const struct symbol *symbol, const char *name, size_t length)
{
    return (2 * strspn(name, "_") + symbol->is_local) * FORMAT_MAX_STRING + length;
}

/* Puts a name at the end of `others`, if that leaves room for the sign that there are more. */
static bool add_other(char others[FORMAT_MAX_STRING], const char *name, size_t length)
{
    size_t used = strlen(others);
    bool fits = used + length + sizeof "\n" FORMAT_MORE_NAMES "\n" <= FORMAT_MAX_STRING;
    if (fits && length) {
        memcpy(mempcpy(others + used, name, length), "\n", sizeof "\n");
    }
    return fits;
}

size_t symbols_read_names(const struct symbols *symbols, const struct image *image,
                          const struct symbol *symbol, char name[FORMAT_MAX_STRING],
                          char others[FORMAT_MAX_STRING])
{
    const struct symbol *each = symbol;
    const struct symbol *end = symbols->list + symbols->count;
    while (each > symbols->list && each[-1].start == symbol->start) {
        each--;
    }
    size_t length = 0;
    size_t least_oddness = SIZE_MAX;
    size_t count = 0;
    bool has_all = true;
    name[0] = others[0] = '\0';
    for (; each < end && each->start == symbol->start && count <= MAX_NAMES; each++) {
        if (each->size != symbol->size) {
            continue;
        }
        count++;
        char text[FORMAT_MAX_STRING];
        size_t size = symbol_table_read_name(&symbols->table, image, each->name, text, sizeof text);
        if (size == 0 || oddness(each, text, size) > least_oddness) {
            has_all &= add_other(others, text, size);
            continue;
        }
        has_all &= add_other(others, name, length);
        least_oddness = oddness(each, text, size);
        length = size;
        memcpy(name, text, size + 1);
    }
    if (symbol->size == 0) { /* labels that merely meet here */
        others[0] = '\0';
    } else if (!has_all || count > MAX_NAMES) {
        memcpy(strchr(others, '\0'), FORMAT_MORE_NAMES "\n", sizeof FORMAT_MORE_NAMES "\n");
    }
    return length;
}
