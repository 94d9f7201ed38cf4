/* Names the stubs through which a module calls into others. They have no symbols, but each jumps
 * through a slot, and the slot's relocation says what it leads to. Addresses are the file's own. */
#ifndef PROF_PROCESS_PLT_H
#define PROF_PROCESS_PLT_H

#include "process/symbols.h"

struct plt_stub {
    uint64_t start;
    Elf64_Rela relocation;
};

/* For other code, this costs only a look at the bytes around the address. */
bool plt_find_stub(const struct image *image, uint64_t address, struct plt_stub *stub);

/* Such as "memcpy@plt". Returns its length, or 0. */
size_t plt_read_name(const struct symbols *symbols, const struct image *image,
                     const struct plt_stub *stub, char name[FORMAT_MAX_STRING]);

#endif
