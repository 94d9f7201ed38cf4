/* Records the frames of HotSpot's generated code, and steps out of them. For the collector alone.
 */
#ifndef PROF_STACKS_JAVA_STEP_H
#define PROF_STACKS_JAVA_STEP_H

#include "unwind/walker.h"

enum java_step {
    NOT_IN_JAVA, /* the walk is as it was */
    STEPPED_OUT_OF_JAVA,
    STUCK_IN_JAVA,
};

/* The walk stands in no module, and has room for a frame. */
enum java_step step_through_java_frame(struct walk *walk, const struct stack_window *window,
                                       struct code_view *view);

#endif
