/* Unwind data marks where a function signs its return address and where it checks it. libunwind
 * before 1.7 gives up at such a mark. A walk strips every return address and has no use for them,
 * so libunwind is shown padding in their place. */
#ifndef PROF_UNWIND_SIGNING_MARKS_H
#define PROF_UNWIND_SIGNING_MARKS_H

#include "unwind/learner.h"

/* The addresses of one function's unwind instructions. */
struct unwind_program {
    uintptr_t start;
    uintptr_t end;
    uintptr_t resume; /* the start of some instruction */
};

/* `word` holds the bytes at `address`. */
void hide_signing_marks(struct unwind_program *program, const struct unwind_data *data,
                        uintptr_t address, uint64_t *word);

#endif
