#include "process/plt.h"

#include "unwind/cpu.h"

#include <string.h>

enum {
    STUB_ALIGNMENT = 8,
    RELOCATIONS_PER_READ = 512,
    MAX_RELOCATIONS = 1 << 20,
};

static bool find_relocation(const struct image *image, uint64_t table, uint64_t table_size,
                            uint64_t slot, Elf64_Rela *found)
{
    uint64_t total = table_size / sizeof *found;
    uint64_t offset;
    if (total > MAX_RELOCATIONS || !image_offset_of(image, table, &offset)) {
        return false;
    }
    for (uint64_t done = 0; done < total; done += RELOCATIONS_PER_READ) {
        Elf64_Rela batch[RELOCATIONS_PER_READ];
        size_t count = total - done < RELOCATIONS_PER_READ ? total - done : RELOCATIONS_PER_READ;
        if (!image_read_file(image, offset + done * sizeof *batch, batch, count * sizeof *batch)) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            if (batch[i].r_offset == slot) {
                *found = batch[i];
                return true;
            }
        }
    }
    return false;
}

static bool is_in_section(const struct image *image, const char *name, uint64_t address)
{
    Elf64_Shdr section;
    return image_find_section(image, name, &section) && address - section.sh_addr < section.sh_size;
}

static bool find_slot(const struct image *image, uint64_t slot, struct plt_stub *stub)
{
    struct dynamic_tables tables = dynamic_tables_read(image);
    Elf64_Shdr section;
    if (!image->dynamic && (image_find_section(image, ".rela.plt", &section) ||
                            image_find_section(image, ".rela.dyn", &section))) {
        tables.stub_relocations = section.sh_addr;
        tables.stub_relocations_size = section.sh_size;
    }
    if (find_relocation(image, tables.stub_relocations, tables.stub_relocations_size, slot,
                        &stub->relocation)) {
        return true;
    }
    /* A function that was compiled with -fno-plt may be just a jump through one of the other slots.
     */
    uint64_t skipped = tables.relative_count * sizeof(Elf64_Rela);
    return (is_in_section(image, ".plt.got", stub->start) ||
            is_in_section(image, ".iplt", stub->start)) &&
           find_relocation(image, tables.relocations + skipped, tables.relocations_size - skipped,
                           slot, &stub->relocation);
}

bool plt_find_stub(const struct image *image, uint64_t address, struct plt_stub *stub)
{
    for (uint64_t into = address % STUB_ALIGNMENT; into < CPU_LONGEST_STUB;
         into += STUB_ALIGNMENT) {
        uint8_t code[CPU_LONGEST_STUB];
        stub->start = address - into;
        uint64_t slot = image_read(image, stub->start, code, sizeof code)
                            ? cpu_slot_of_stub(code, stub->start)
                            : 0;
        if (slot && into < cpu_stub_size(code) && find_slot(image, slot, stub)) {
            return true;
        }
    }
    return false;
}

static size_t read_import(const struct image *image, uint64_t index, char name[FORMAT_MAX_STRING])
{
    struct dynamic_tables tables = dynamic_tables_read(image);
    struct symbol_table table = {.names_size = tables.names_size};
    Elf64_Sym symbol;
    return image_read(image, tables.symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
                   image_offset_of(image, tables.names, &table.names_offset)
               ? symbol_table_read_name(&table, image, symbol.st_name, name, FORMAT_MAX_STRING)
               : 0;
}

/* An indirect function of the module itself goes by the address of its resolver. */
static size_t read_indirect(const struct symbols *symbols, const struct image *image,
                            uint64_t resolver, char name[FORMAT_MAX_STRING])
{
    const struct symbol *symbol = symbols_find(symbols, image, resolver);
    char others[FORMAT_MAX_STRING];
    return symbol && image->start + symbol->start == resolver
               ? symbols_read_names(symbols, image, symbol, name, others)
               : 0;
}

size_t plt_read_name(const struct symbols *symbols, const struct image *image,
                     const struct plt_stub *stub, char name[FORMAT_MAX_STRING])
{
    uint64_t index = ELF64_R_SYM(stub->relocation.r_info);
    size_t length = index
                        ? read_import(image, index, name)
                        : read_indirect(symbols, image, (uint64_t)stub->relocation.r_addend, name);
    if (length == 0 || length + sizeof FORMAT_STUB_SUFFIX > FORMAT_MAX_STRING) {
        return 0;
    }
    return (size_t)(stpcpy(name + length, FORMAT_STUB_SUFFIX) - name);
}
