/* Steps out of code that has no unwind data. Each CPU type has its own way, in a file of its own.
 */
#ifndef PROF_STACKS_BARE_STEP_H
#define PROF_STACKS_BARE_STEP_H

#include "unwind/walker.h"

/* Returns false, and leaves the walk as it is, unless the code shows who the caller is. */
bool step_out_of_bare_code(struct walk *walk, const struct stack_window *window,
                           struct code_view *view);

/* Says whether a frame may return to the address. */
typedef bool return_check(struct code_view *view, uintptr_t address);

/* The same, only by following the code to a return, for at most about this many instructions. */
bool step_by_following_code(struct walk *walk, const struct stack_window *window,
                            struct code_view *view, unsigned most_instructions,
                            return_check *check);

#endif
