/* Walks the copied stack of a blocked thread, of whose registers the kernel tells only SP and PC.
 */
#ifndef PROF_STACKS_BLOCKED_WALK_H
#define PROF_STACKS_BLOCKED_WALK_H

#include "unwind/walker.h"

/* Like finish_walk, but looks for the frame pointer on the stack when a frame needs it. */
enum walk_end blocked_walk(struct walk *walk, const struct stack_window *window,
                           struct code_view *view);

#endif
