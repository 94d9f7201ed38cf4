/* The kernel tells only the pc and the stack pointer of a blocked thread. That is too little where
 * it waits in a function that has kept its return address in a register. */
#ifndef PROF_STACKS_BLOCKED_LEAF_H
#define PROF_STACKS_BLOCKED_LEAF_H

#include "unwind/walker.h"

/* Goes on with a walk that broke at its first frame, if the stack and the code show who the caller
 * is. Otherwise gives WALK_BROKEN, and leaves the walk as it is. */
enum walk_end walk_from_blocked_leaf(struct walk *walk, const struct stack_window *window,
                                     struct code_view *view);

#endif
