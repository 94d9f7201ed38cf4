/* V8 runs all functions that it has not compiled in one shared piece of code, so their frames have
 * the same address. But each frame points to its function's bytecode, which the perf map lists too.
 */
#ifndef PROF_STACKS_V8_FRAMES_H
#define PROF_STACKS_V8_FRAMES_H

#include "runtimes/code_index.h"
#include "unwind/walker.h"

/* If the frame that the walk has just recorded is such a one, gives it the address of its bytecode.
 */
void v8_identify_interpreted_frame(struct walk *walk, const struct stack_window *window,
                                   const struct generated_code *code);

#endif
