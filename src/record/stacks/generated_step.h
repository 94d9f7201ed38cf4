/* Steps out of generated code in the way that its JIT has named. For the collector alone. */
#ifndef PROF_STACKS_GENERATED_STEP_H
#define PROF_STACKS_GENERATED_STEP_H

#include "runtimes/code_index.h"
#include "unwind/walker.h"

/* The walk stands in `code`, and has recorded that frame. */
bool step_out_of_generated_code(struct walk *walk, const struct stack_window *window,
                                struct code_view *view, const struct generated_code *code);

/* Must be called before the rules are closed. */
void generated_steps_forget(void);
void generated_steps_reset_after_fork(void);

#endif
