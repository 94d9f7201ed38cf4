/* Keeps the handler off the host's stacks, which may be nearly full.
 *
 * Each thread gets an alternate signal stack of ours, which the host does not see. But a thread has
 * only one, so when the host sets its own, a sample lands there. That is no safe place: it may have
 * room for just one signal frame, and programs such as Ruby free theirs without telling the kernel.
 * So from then on the process is sampled on its ordinary stacks, unless those are the greater risk:
 * when it has started a thread on a small one, or it is Go, whose stacks are tiny. */
#ifndef PROF_PRELOAD_SIGNAL_STACKS_H
#define PROF_PRELOAD_SIGNAL_STACKS_H

#include "base/thread_stack.h"

#include <signal.h>

/* For a thread that is about to be started with these attributes, which may be NULL. The mapping is
 * NULL if there is no memory, and the thread then does without. */
struct thread_stack signal_stack_create(const pthread_attr_t *attributes);

/* The calling thread takes over the stack, and frees it when it ends. */
void signal_stack_install(struct thread_stack stack);
void signal_stack_remove(void);

/* The host's sigaltstack, whichever way it comes. `next` makes the system call. */
typedef int sigaltstack_call(const stack_t *stack, stack_t *before);
int signal_stack_change(sigaltstack_call *next, const stack_t *stack, stack_t *before);

#endif
