/* Turns C++ and Rust symbols into the names that their authors wrote. */
#ifndef PROF_READER_DEMANGLE_H
#define PROF_READER_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

/* Returns false if `symbol` is not mangled, or if its name does not fit in `size` bytes. */
bool demangle(const char *symbol, char *name, size_t size);

#endif
