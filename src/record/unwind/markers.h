/* Finds out what a row of unwind data does by letting libunwind carry it out on made-up values.
 * Each register holds a marker, far from all others, and each word read near a marker holds a fresh
 * one. Whatever comes out is then plainly "that register plus an offset" or "loaded from there". */
#ifndef PROF_UNWIND_MARKERS_H
#define PROF_UNWIND_MARKERS_H

#include "unwind/rules.h"

enum { MAX_MARKED_LOADS = 16 };

struct markers {
    uintptr_t skew; /* added to the registers' markers, to expose rules that round */
    unsigned load_count;
    uintptr_t load_addresses[MAX_MARKED_LOADS];
};

uintptr_t marker_of_register(const struct markers *markers, unsigned number);

bool is_near_marker(uintptr_t address);

/* The word at an address that is near a marker. Returns false after too many loads. */
bool marker_load(struct markers *markers, uintptr_t address, uintptr_t *word);

/* Says where a value came from. `caller_sp` is the new stack pointer, or 0 if that is the value. */
struct source marker_explain(const struct markers *markers, uintptr_t value, uintptr_t caller_sp);

#endif
