/* Steps out of the functions in which Go sets the stack pointer, such as systemstack, asmcgocall
 * and nanotime1. Their callers may be on another stack. For the collector alone, and for x86-64. */
#ifndef PROF_STACKS_GO_STEP_H
#define PROF_STACKS_GO_STEP_H

#include "process/module.h"
#include "unwind/walker.h"

/* Lets handlers find the goroutines of this process, if the module has Go's runtime. */
void go_find_goroutines(struct module *module);

/* The walk stands in Go code that has no rule, and has recorded that frame. The window may be
 * changed for that of walk->left. */
bool step_out_of_go_code(struct walk *walk, const struct stack_window **window,
                         struct module *module);

#endif
