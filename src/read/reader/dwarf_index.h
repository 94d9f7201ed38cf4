/*
 * Finds the DWARF entries for an address. libdw's own look-ups need .debug_aranges, which clang
 * leaves out, and search a whole unit each time.
 */
#ifndef PROF_READER_DWARF_INDEX_H
#define PROF_READER_DWARF_INDEX_H

#include "base/arena.h"
#include "reader/list.h"

#include <elfutils/libdw.h>

/* Set `dwarf` and zero the rest. */
struct dwarf_index {
    Dwarf *dwarf;
    bool has_listed_units;
    struct arena arena;
    struct list units;
    struct list unit_ranges;
};

/*
 * Sets `*unit`, and fills `scopes` with the function at `address` and the calls inlined there,
 * outermost first. Returns their number, -ENOENT if no unit has the address, or -ENOMEM.
 */
int dwarf_index_find(struct dwarf_index *index, Dwarf_Addr address, Dwarf_Die *unit,
                     Dwarf_Die *scopes, int max_scopes);

void dwarf_index_clear(struct dwarf_index *index);

#endif
