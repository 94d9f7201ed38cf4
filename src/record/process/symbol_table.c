#include "process/symbol_table.h"

#include <string.h>

enum {
    LONGEST_EXPORT_NAME = 64,
    MAX_DYNAMIC_ENTRIES = 4096,
    LONGEST_HASH_RUN = 1024, /* of empty buckets, or of symbols in one */
    NAME_PIECE_SIZE = 256,
};

static bool find_full_table(const struct image *image, struct symbol_table *table)
{
    if (image->file.number < 0) {
        return false;
    }
    /* Linkers put it among the last sections. */
    Elf64_Shdr symbols;
    Elf64_Shdr names;
    for (uint32_t i = image->section_count; i > 0 && image_read_section(image, i - 1, &symbols);
         i--) {
        if (symbols.sh_type == SHT_SYMTAB && image_read_section(image, symbols.sh_link, &names)) {
            *table = (struct symbol_table){
                .symbols_offset = symbols.sh_offset,
                .count = symbols.sh_size / sizeof(Elf64_Sym),
                .names_offset = names.sh_offset,
                .names_size = names.sh_size,
            };
            return true;
        }
    }
    return false;
}

/* In memory, the loader has added the bias to these addresses. */
static uint64_t without_bias(const struct image *image, uint64_t address)
{
    return address >= image->end ? address - image->bias : address;
}

struct dynamic_tables dynamic_tables_read(const struct image *image)
{
    struct dynamic_tables tables = {0};
    Elf64_Dyn entry;
    for (uint64_t i = 0; image->dynamic && i < MAX_DYNAMIC_ENTRIES; i++) {
        if (!image_read(image, image->dynamic + i * sizeof entry, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL) {
            break;
        }
        uint64_t address = without_bias(image, entry.d_un.d_ptr);
        if (entry.d_tag == DT_SYMTAB) {
            tables.symbols = address;
        } else if (entry.d_tag == DT_STRTAB) {
            tables.names = address;
        } else if (entry.d_tag == DT_STRSZ) {
            tables.names_size = entry.d_un.d_val;
        } else if (entry.d_tag == DT_HASH) {
            tables.hash = address;
        } else if (entry.d_tag == DT_GNU_HASH) {
            tables.gnu_hash = address;
        } else if (entry.d_tag == DT_JMPREL) {
            tables.stub_relocations = address;
        } else if (entry.d_tag == DT_PLTRELSZ) {
            tables.stub_relocations_size = entry.d_un.d_val;
        } else if (entry.d_tag == DT_RELA) {
            tables.relocations = address;
        } else if (entry.d_tag == DT_RELASZ) {
            tables.relocations_size = entry.d_un.d_val;
        } else if (entry.d_tag == DT_RELACOUNT) {
            tables.relative_count = entry.d_un.d_val;
        }
    }
    return tables;
}

static uint32_t read_u32(const struct image *image, uint64_t array, uint64_t index)
{
    uint32_t value;
    return image_read(image, array + index * sizeof value, &value, sizeof value) ? value : 0;
}

/* The GNU hash table does not store the count: it is where the last bucket's chain ends. */
static uint64_t count_by_gnu_hash(const struct image *image, uint64_t hash)
{
    uint32_t bucket_count = read_u32(image, hash, 0);
    uint32_t first_hashed = read_u32(image, hash, 1);
    uint64_t buckets = hash + 4 * sizeof(uint32_t) + read_u32(image, hash, 2) * sizeof(uint64_t);
    uint32_t last = 0;
    for (uint32_t i = 1; i <= bucket_count && i < LONGEST_HASH_RUN && last == 0; i++) {
        last = read_u32(image, buckets, bucket_count - i);
    }
    if (last < first_hashed) {
        return 0;
    }
    uint64_t chains = buckets + bucket_count * sizeof(uint32_t);
    for (uint64_t i = last; i < (uint64_t)last + LONGEST_HASH_RUN; i++) {
        if (read_u32(image, chains, i - first_hashed) & 1) {
            return i + 1;
        }
    }
    return 0;
}

static bool find_dynamic_table(const struct image *image, struct symbol_table *table)
{
    struct dynamic_tables tables = dynamic_tables_read(image);
    if (!tables.symbols || !(tables.hash || tables.gnu_hash)) {
        return false;
    }
    table->names_size = tables.names_size;
    table->count =
        tables.hash ? read_u32(image, tables.hash, 1) : count_by_gnu_hash(image, tables.gnu_hash);
    return image_offset_of(image, tables.symbols, &table->symbols_offset) &&
           image_offset_of(image, tables.names, &table->names_offset);
}

bool symbol_table_find(const struct image *image, struct symbol_table *table)
{
    return find_full_table(image, table) || find_dynamic_table(image, table);
}

uint64_t symbol_table_find_export(const struct image *image, const char *name)
{
    struct dynamic_tables tables = dynamic_tables_read(image);
    struct symbol_table table;
    char found[LONGEST_EXPORT_NAME];
    size_t size = strlen(name) + 1;
    if (size > sizeof found || !find_dynamic_table(image, &table)) {
        return 0;
    }
    Elf64_Sym symbol;
    for (uint64_t i = 0; i < table.count && image_read(image, tables.symbols + i * sizeof symbol,
                                                       &symbol, sizeof symbol);
         i++) {
        if (symbol.st_shndx != SHN_UNDEF &&
            image_read(image, tables.names + symbol.st_name, found, size) &&
            memcmp(found, name, size) == 0) {
            return symbol.st_value;
        }
    }
    return 0;
}

size_t symbol_table_read_name(const struct symbol_table *table, const struct image *image,
                              uint32_t index, char *name, size_t capacity)
{
    size_t left = index < table->names_size ? table->names_size - index : 0;
    left = left < capacity - 1 ? left : capacity - 1;
    size_t length = 0;
    while (length < left) {
        size_t piece = left - length < NAME_PIECE_SIZE ? left - length : NAME_PIECE_SIZE;
        uint64_t offset = table->names_offset + index + length;
        if (!image_read_file(image, offset, name + length, piece)) {
            length = 0;
            break;
        }
        size_t in_piece = strnlen(name + length, piece);
        length += in_piece;
        if (in_piece < piece) {
            break;
        }
    }
    name[length] = '\0';
    length = strcspn(name, "@"); /* a symbol version */
    name[length] = '\0';
    return length;
}
