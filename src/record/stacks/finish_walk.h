/* Finishes a walk outside the handler, learning the rules that it lacks. */
#ifndef PROF_STACKS_FINISH_WALK_H
#define PROF_STACKS_FINISH_WALK_H

#include "process/module.h"
#include "unwind/walker.h"

/* Gives WALK_AT_ROOT, WALK_TOO_DEEP or WALK_BROKEN. */
enum walk_end finish_walk(struct walk *walk, const struct stack_window *window,
                          struct code_view *view);

#endif
