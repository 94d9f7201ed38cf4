/* The script frames of a blocked thread, read from outside. For the collector alone. */
#ifndef PROF_RUNTIMES_BLOCKED_SCRIPT_H
#define PROF_RUNTIMES_BLOCKED_SCRIPT_H

#include "sampler/script_stack.h"

/* Like script_snapshot. It is safe whatever the thread does, but the result must be used only if
 * the thread has not run meanwhile. */
struct script_trace blocked_script_snapshot(uintptr_t thread_pointer, struct script_frame *frames,
                                            uint32_t most);

#endif
