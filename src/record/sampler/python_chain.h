/* Follows the chain of frames of one of Python's thread states. Safe in a signal handler.
 *
 * The interpreter does not expect to be read between two instructions. Before 3.13 its chain of
 * frames is half built in up to 2% of samples, and at shutdown it frees the frames of threads that
 * are still running. So no pointer is trusted: what lies outside memory that is known to stay is
 * copied by the kernel, and a chain counts only if it holds together to its root.
 *
 * Each call of the C evaluator runs a group of Python frames. The group ends at an entry frame, or
 * in 3.11 belongs to a _PyCFrame; either lies in the evaluator's own C frame, and so its address is
 * the anchor of the whole group. Anchors must rise from the thread's stack pointer and stay below
 * the top of its stack, which also rules out a state that the thread has lent to another. */
#ifndef PROF_SAMPLER_PYTHON_CHAIN_H
#define PROF_SAMPLER_PYTHON_CHAIN_H

#include "sampler/python_code.h"
#include "sampler/script_stack.h"
#include "unwind/walker.h"

struct python_scratch {
    uint8_t state[PYTHON_STATE_SIZE];
    uint8_t page[SMALLEST_PAGE + PYTHON_FRAME_SIZE];
    struct python_code_draft draft;
};

struct python_thread {
    uintptr_t id; /* its pthread_t */
    uintptr_t sp;
    uintptr_t top;             /* of its own stack; sp may be on another */
    struct stack_window stack; /* what can be read from sp up; may be empty */
};

struct python_source {
    const struct python_layout *layout;
    uint64_t deaths;      /* from before the state was found */
    const uint8_t *state; /* or a copy of it */
    const struct python_thread *thread;
    struct stack_window chunk; /* what can be read of its data stack; may be empty */
    struct python_scratch *scratch;
};

/* There are no frames unless the chain is whole. */
struct script_trace python_chain_follow(const struct python_source *source,
                                        struct script_frame *frames, uint32_t most);

#endif
