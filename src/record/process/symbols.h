/* A module's function symbols, in order of address. Names stay in the file until they are needed.
 */
#ifndef PROF_PROCESS_SYMBOLS_H
#define PROF_PROCESS_SYMBOLS_H

#include "process/symbol_table.h"

struct symbol {
    uint32_t start; /* from the image's start */
    uint32_t size;
    uint32_t name : 31;
    uint32_t is_local : 1;
};

struct symbols {
    struct symbol_table table;
    struct symbol *list;
    size_t count;
    size_t capacity;
};

/* A module with no readable symbols gets an empty list. */
void symbols_load(struct symbols *symbols, const struct image *image);
void symbols_release(struct symbols *symbols);

/* The symbol whose extent holds the address, or one with no size that starts right there. */
const struct symbol *symbols_find(const struct symbols *symbols, const struct image *image,
                                  uint64_t address);

/* Reads the plainest of the names for this symbol's code, such as "read" and not "__read". Returns
 * its length, or 0. `others` gets the rest, as a log_function has them. */
size_t symbols_read_names(const struct symbols *symbols, const struct image *image,
                          const struct symbol *symbol, char name[FORMAT_MAX_STRING],
                          char others[FORMAT_MAX_STRING]);

#endif
