/* Finds a module's symbol table: the full one if its file has it, or else the dynamic one. */
#ifndef PROF_PROCESS_SYMBOL_TABLE_H
#define PROF_PROCESS_SYMBOL_TABLE_H

#include "process/image.h"

/* By file offset. */
struct symbol_table {
    uint64_t symbols_offset;
    uint64_t count;
    uint64_t names_offset;
    uint64_t names_size;
};

bool symbol_table_find(const struct image *image, struct symbol_table *table);

/* The value of a dynamic symbol that the module defines, or 0. It looks at each in turn. */
uint64_t symbol_table_find_export(const struct image *image, const char *name);

/* The name at this index of its strings, without a version. Returns its length, or 0. */
size_t symbol_table_read_name(const struct symbol_table *table, const struct image *image,
                              uint32_t index, char *name, size_t capacity);

/* What the dynamic section says, by address. */
struct dynamic_tables {
    uint64_t symbols;
    uint64_t names;
    uint64_t names_size;
    uint64_t hash;
    uint64_t gnu_hash;
    uint64_t stub_relocations;
    uint64_t stub_relocations_size;
    uint64_t relocations;
    uint64_t relocations_size;
    uint64_t relative_count; /* of those that come first, and name no symbol */
};

struct dynamic_tables dynamic_tables_read(const struct image *image);

#endif
