/* Folds CPython's own frames away, so that a stack reads like the Python program. A stack with no
 * script frame keeps them, since they are all that it has to tell. */
#ifndef PROF_READER_INTERPRETER_H
#define PROF_READER_INTERPRETER_H

#include "reader/store.h"

/* Like store_stack, for a caller that was made in the same way. */
const struct prof_stack *stack_without_interpreter(struct store *store,
                                                   const struct prof_stack *caller,
                                                   const struct prof_frame *frame);

#endif
