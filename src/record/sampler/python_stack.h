/* Finds a thread's Python frames, as script frames. Safe in a signal handler.
 *
 * A thread has a state, with a chain of frames, in each interpreter that it has entered. While it
 * runs one (it holds the GIL, or is attached), no other thread frees that state or its data stack,
 * so the handler reads both in place. Otherwise the states are looked up in each interpreter's
 * list, through copies by the kernel. No Python function that can lock or allocate is called. */
#ifndef PROF_SAMPLER_PYTHON_STACK_H
#define PROF_SAMPLER_PYTHON_STACK_H

#include "sampler/python_chain.h"

struct python_request {
    uintptr_t thread;          /* its pthread_t */
    struct stack_window stack; /* what can be read of its C stack; may be empty */
    bool is_own_thread;        /* else there will be no second try, so look among all states */
    struct python_scratch *scratch;
};

/* Whether there is a known Python, and a recording that wants its frames. */
bool python_is_sampled(void);

/* Like script_snapshot. For another thread, the result is right only if that does not run
 * meanwhile, but it is safe anyhow. */
struct script_trace python_snapshot(const struct python_request *request,
                                    struct script_frame *frames, uint32_t most);

#endif
