/*
 * What a symbol says about the function in the source.
 *
 * A compiler makes several pieces of machine code from one function, and tells them apart by
 * suffixes: work.cold is the unlikely part of work, and work.constprop.0 a copy for one argument.
 * A linker does the opposite, and gives one piece the names of all functions whose code is equal.
 */
#ifndef PROF_READER_SYMBOL_NAME_H
#define PROF_READER_SYMBOL_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol_origin {
    size_t size;   /* of the symbol without its suffixes */
    uint64_t mark; /* of those suffixes that tell static functions of one name apart; or 0 */
};

struct symbol_origin symbol_origin(const char *symbol);

/* Demangles the first `size` bytes of the symbol, or else copies them. `name` has room for
 * FORMAT_MAX_STRING bytes and a zero byte. */
void symbol_name(const char *symbol, size_t size, char *name);

/* Whether two names of one piece of code are spellings of one function, like read and __libc_read.
 */
bool names_are_aliases(const char *name, const char *other);

#endif
