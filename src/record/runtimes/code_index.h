/* Finds ranges of generated code by address and time. They may overlap, and the newest then counts.
 *
 * A range is filed under its size, rounded up to a power of two, and the block of that size that it
 * starts in. An address can thus only be in a range from its own block or the one before, of each
 * size. */
#ifndef PROF_RUNTIMES_CODE_INDEX_H
#define PROF_RUNTIMES_CODE_INDEX_H

#include "format/log_event.h"

#include <prof/prof.h>
#include <stdatomic.h>

enum { CODE_INDEX_BUCKETS = 1 << 14 };

/* Addresses are below this. */
#define CODE_ADDRESS_LIMIT (UINT64_C(1) << 48)

struct generated_code {
    struct log_function function; /* it has the start; its key is the collector's to give */
    uintptr_t end;
    uint64_t added_ns;
    uint64_t removed_ns; /* or NEVER */

    enum prof_jit_step step;
    uint32_t frame_size;
    const uint8_t *unwind_data; /* a copy */
    uintptr_t unwind_address;   /* of the original, which its pointers may be relative to */
    size_t unwind_size;
    _Atomic(uint8_t *) last_bytes; /* the code as it was when it was removed; or NULL */

    uint64_t serial;
    struct generated_code *next;
    struct generated_code **link; /* what points to it */
    struct generated_code *next_removed;
};

/* All zeros is an empty index. It owns no range. */
struct code_index {
    uint64_t sizes; /* bit n: some range was filed under 2^n */
    uint64_t last_serial;
    struct generated_code *buckets[CODE_INDEX_BUCKETS]; /* each with its newest first */
};

void code_index_add(struct code_index *index, struct generated_code *code);
void code_index_drop(struct generated_code *code);

/* Makes an index whole after a fork has caught one of those half done, and visits every range. */
void code_index_mend(struct code_index *index, void (*visit)(struct generated_code *code));

/* Both return NULL if there is none. */
struct generated_code *code_index_find(const struct code_index *index, uintptr_t address,
                                       uint64_t time_ns);
struct generated_code *code_index_find_unremoved(const struct code_index *index, uintptr_t start);

#endif
