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

#endif
