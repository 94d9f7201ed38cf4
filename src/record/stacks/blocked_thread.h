/* Takes the stack, regions and labels of a blocked thread without disturbing it. For the collector.
 */
#ifndef PROF_STACKS_BLOCKED_THREAD_H
#define PROF_STACKS_BLOCKED_THREAD_H

#include "process/thread_state.h"

struct blocked_thread {
    /* Given. */
    pid_t tid;
    uintptr_t thread_pointer; /* may be 0 */
    uint64_t cpu_ns;          /* its clock, read before the entry */
    struct kernel_entry entry;

    /* Found, and valid until the next capture. */
    struct log_stack stack;
    struct log_context context;
    uintptr_t mutex; /* or 0 */
};

/* Returns false if the thread has run meanwhile, so that the copy may be torn. */
bool blocked_thread_capture(struct blocked_thread *thread, uint32_t max_depth);

/* Frees the memory that captures use. */
void blocked_thread_release(void);
void blocked_thread_reset_after_fork(void);

#endif
