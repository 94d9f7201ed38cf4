#include "reader/dwarf_index.h"

#include "reader/report.h"

#include <dwarf.h>

enum { MAX_NESTING = 128 };

struct unit {
    Dwarf_Die die;      /* has the ranges and the line table */
    Dwarf_Die contents; /* differs when the rest is in a .dwo file */
    bool has_listed_functions;
    struct list function_ranges;
};

struct address_range {
    Dwarf_Addr start;
    Dwarf_Addr end;
    void *owner; /* a unit, or a function's entry */
};

static bool add_ranges(struct dwarf_index *index, struct list *ranges, Dwarf_Die *die, void *owner)
{
    Dwarf_Addr base;
    struct address_range range = {.owner = owner};
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;) {
        /* Linkers move the code that they discard to the first addresses. */
        if (range.start <= 1 || range.start >= range.end) {
            continue;
        }
        struct address_range *copy = arena_alloc(&index->arena, sizeof *copy);
        if (!copy || !list_push(ranges, copy)) {
            return false;
        }
        *copy = range;
    }
    return true;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct address_range *a = *(void *const *)left;
    const struct address_range *b = *(void *const *)right;
    return (a->start > b->start) - (a->start < b->start);
}

static void *owner_of(const struct list *ranges, Dwarf_Addr address)
{
    size_t low = 0;
    size_t high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (((const struct address_range *)ranges->items[middle])->start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const struct address_range *range = low ? ranges->items[low - 1] : NULL;
    return range && address < range->end ? range->owner : NULL;
}

static bool list_units(struct dwarf_index *index)
{
    index->has_listed_units = true;
    Dwarf_CU *cursor = NULL;
    uint8_t type;
    Dwarf_Die die;
    Dwarf_Die split;
    while (dwarf_get_units(index->dwarf, cursor, &cursor, NULL, &type, &die, &split) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton) {
            continue;
        }
        struct unit *unit = arena_alloc(&index->arena, sizeof *unit);
        if (!unit || !list_push(&index->units, unit)) {
            return false;
        }
        unit->die = die;
        unit->contents = type == DW_UT_skeleton && split.addr ? split : die;
        if (!add_ranges(index, &index->unit_ranges, &die, unit)) {
            return false;
        }
    }
    list_sort(&index->unit_ranges, compare_ranges);
    return true;
}

static bool add_function(struct dwarf_index *index, struct unit *unit, Dwarf_Die *die)
{
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges)) {
        return true;
    }
    Dwarf_Die *copy = arena_alloc(&index->arena, sizeof *copy);
    if (!copy) {
        return false;
    }
    *copy = *die;
    return add_ranges(index, &unit->function_ranges, copy, copy);
}

/* Functions may be within namespaces, types and other functions. */
static bool add_functions_within(struct dwarf_index *index, struct unit *unit, Dwarf_Die *parent,
                                 int nesting)
{
    Dwarf_Die die;
    if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0) {
        return true;
    }
    do {
        if ((dwarf_tag(&die) == DW_TAG_subprogram && !add_function(index, unit, &die)) ||
            !add_functions_within(index, unit, &die, nesting + 1)) {
            return false;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return true;
}

static bool list_functions(struct dwarf_index *index, struct unit *unit)
{
    unit->has_listed_functions = true;
    bool is_listed = add_functions_within(index, unit, &unit->contents, 0);
    list_sort(&unit->function_ranges, compare_ranges);
    return is_listed;
}

static bool find_inlined_call(Dwarf_Die *parent, Dwarf_Addr address, Dwarf_Die *call, int nesting)
{
    Dwarf_Die die;
    if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0) {
        return false;
    }
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) == 1) {
            *call = die;
            return true;
        }
        /* A block's own ranges are not always right, so its children decide. */
        if (tag == DW_TAG_lexical_block && find_inlined_call(&die, address, call, nesting + 1)) {
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

int dwarf_index_find(struct dwarf_index *index, Dwarf_Addr address, Dwarf_Die *unit_die,
                     Dwarf_Die *scopes, int max_scopes)
{
    if (!index->has_listed_units && !list_units(index)) {
        return fail_no_memory();
    }
    struct unit *unit = owner_of(&index->unit_ranges, address);
    if (!unit) {
        return -ENOENT;
    }
    if (!unit->has_listed_functions && !list_functions(index, unit)) {
        return fail_no_memory();
    }
    *unit_die = unit->die;
    const Dwarf_Die *function = owner_of(&unit->function_ranges, address);
    if (!function) {
        return 0;
    }
    scopes[0] = *function;
    int count = 1;
    while (count < max_scopes &&
           find_inlined_call(&scopes[count - 1], address, &scopes[count], 0)) {
        count++;
    }
    return count;
}

void dwarf_index_clear(struct dwarf_index *index)
{
    for (size_t i = 0; i < index->units.count; i++) {
        list_clear(&((struct unit *)index->units.items[i])->function_ranges);
    }
    list_clear(&index->units);
    list_clear(&index->unit_ranges);
    arena_clear(&index->arena);
}
