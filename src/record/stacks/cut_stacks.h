/* Says why stacks are being cut, and what would mend them. For the collector alone. */
#ifndef PROF_STACKS_CUT_STACKS_H
#define PROF_STACKS_CUT_STACKS_H

#include "unwind/walker.h"

/* Counts a sample whose walk has broken at this frame. Gives a sentence for the log, valid until
 * the next call, once that has happened often in the same module, and now and then after that. Else
 * NULL. */
const char *explain_cut_stack(raw_frame last);

#endif
