/* Finds a thread's Python frames, as script frames. Safe in a signal handler.
 *
 * A thread has a state, with a chain of frames, in each interpreter that it has entered. States are
 * looked up in each interpreter's list, through copies by the kernel. No Python function that can
 * lock or allocate is called.
 *
 * The handler has a shorter way while its thread runs the only interpreter. It reads two things in
 * place, whatever allocators Python has been given:
 *
 * - the first state, which is part of _PyRuntime. Any other is copied, since Python names a state
 *   as the thread's a little before and after the thread has it to itself, and meanwhile a shutdown
 *   or a borrower may free it;
 * - the newest chunk of the data stack, if the state shows that the thread is evaluating in it, and
 *   no shutdown had begun when it was copied. Only that thread frees its chunks, and it takes each
 *   off the state first, as greenlet does too. From 3.13 on a shutdown waits for an attached
 *   thread; before that, it frees other threads' states but not their chunks. */
#ifndef PROF_SAMPLER_PYTHON_STACK_H
#define PROF_SAMPLER_PYTHON_STACK_H

#include "sampler/python_chain.h"

struct python_request {
    struct python_thread thread;
    bool is_own_thread; /* else there will be no second try, so look among all states */
    struct python_scratch *scratch;
};

/* Whether there is a known Python, and a recording that wants its frames. */
bool python_is_sampled(void);

/* Like script_snapshot. For another thread, the result is right only if that does not run
 * meanwhile, but it is safe anyhow. */
struct script_trace python_snapshot(const struct python_request *request,
                                    struct script_frame *frames, uint32_t most);

#endif
