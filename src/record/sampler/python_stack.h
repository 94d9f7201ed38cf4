/* Reads a thread's Python frames, as script frames. Safe in a signal handler.
 *
 * The interpreter does not expect to be read between two instructions. Before 3.13 its chain of
 * frames is half built in up to 2% of samples, and at shutdown it frees the frames of threads that
 * are still running. So no pointer is trusted: all but the thread's C stack is copied by the
 * kernel, and a chain counts only if it holds together to its root. No Python function that takes a
 * lock or uses thread-local storage is called.
 *
 * Each call of the C evaluator runs a group of Python frames. The group ends at an entry frame, or
 * in 3.11 belongs to a _PyCFrame; either lies in the evaluator's own C frame, and so its address is
 * the anchor of the whole group. Anchors must rise. */
#ifndef PROF_SAMPLER_PYTHON_STACK_H
#define PROF_SAMPLER_PYTHON_STACK_H

#include "sampler/python_code.h"
#include "sampler/script_stack.h"
#include "unwind/walker.h"

struct python_scratch {
    uint8_t state[PYTHON_STATE_SIZE];
    uint8_t page[SMALLEST_PAGE + PYTHON_FRAME_SIZE];
    struct python_code_draft draft;
};

struct python_request {
    uintptr_t thread;          /* its pthread_t */
    struct stack_window stack; /* what can be read of its C stack; may be empty */
    bool is_thorough;          /* there will be no second try, so look among all threads */
    struct python_scratch *scratch;
};

/* Whether there is a known Python, and a recording that wants its frames. */
bool python_is_sampled(void);

/* Like script_snapshot. There are no frames unless the chain is whole. For another thread, the
 * result is right only if that does not run meanwhile, but it is safe anyhow. */
struct script_trace python_snapshot(const struct python_request *request,
                                    struct script_frame *frames, uint32_t most);

#endif
