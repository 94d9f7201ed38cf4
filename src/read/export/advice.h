/* Why frames have no name, or an uncertain one, and why stacks end early: in which modules, and
 * what the user can do about it. Causes that touch little of the profile are passed over. */
#ifndef PROF_EXPORT_ADVICE_H
#define PROF_EXPORT_ADVICE_H

#include "base/table.h"

#include <prof/reader.h>

enum advice_cause {
    ADVICE_STRIPPED,
    ADVICE_NO_BUILD_ID,
    ADVICE_LACKED_FILE,
    ADVICE_IN_KERNEL,
    ADVICE_NO_MODULE,
    ADVICE_SHARED_CODE,
    ADVICE_NO_UNWIND_DATA,
    ADVICE_UNUSABLE_UNWIND_DATA,
    ADVICE_COMPRESSED_UNWIND_DATA,
    ADVICE_CUT_IN_LACKED_FILE,
    ADVICE_CUT_IN_GO,
    ADVICE_UNKNOWN_GO,
    ADVICE_CUT_IN_JAVA,
    ADVICE_CUT_AMONG_METHODS,
    ADVICE_CUT_IN_GENERATED_CODE,
    ADVICE_TOO_DEEP,
    ADVICE_CUT_IN_SCRIPT,
    ADVICE_CUT_OUTSIDE,
    ADVICE_CUT_OTHERWISE,
    ADVICE_CAUSE_COUNT,
};

/* All zeros is an empty one. Its memory is the pool's. */
struct advisor {
    struct advised_stack *stacks; /* by id */
    size_t capacity;
    uint64_t total;
};

void advisor_add(struct advisor *advisor, const struct prof_stack *stack, uint64_t weight);
void advisor_add_profile(struct advisor *advisor, const prof_profile *profile);

struct advice {
    enum advice_cause cause;
    const char *code; /* the cause in a word or two, for programs */
    uint64_t weight;
    char text[2048]; /* not yet inert */
};

/* Gives an array that ends with a weight of 0, and empties the advisor. */
const struct advice *advisor_conclude(struct advisor *advisor, const prof_reader *reader);

#endif
