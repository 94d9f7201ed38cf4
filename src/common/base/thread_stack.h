/* Stacks for the library's threads and its signal handler. We map our threads' ourselves, as in a
 * forked child glibc would hand out the stacks of the parent's other threads, whose contents the
 * host may still need.
 *
 * Unlike our other memory these are inherited by a child: it may be running on one, and glibc
 * follows links in the others while it forks. They are listed, so that the child can unmap them
 * afterwards. */
#ifndef PROF_BASE_THREAD_STACK_H
#define PROF_BASE_THREAD_STACK_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct thread_stack {
    void *mapping; /* NULL: none */
    size_t size;
    size_t index; /* in the list */
};

/* Looks up what it needs in the C library. This takes the loader's lock. */
void thread_stacks_prepare(void);

/* The mapping is NULL if there is no memory. */
struct thread_stack thread_stack_map(size_t size);

/* Maps a stack with at least so much room for a thread, and puts it in the attributes. */
bool thread_stack_create(struct thread_stack *stack, size_t room, pthread_attr_t *attributes);

/* Makes attributes for a stack that is there already, if it leaves so much room. */
bool thread_stack_lend(void *stack, size_t size, size_t room, pthread_attr_t *attributes);

/* Nothing may be using it. One with no mapping is fine. */
void thread_stack_unmap(struct thread_stack *stack);

/* For work that a nearly full stack of the host's could not hold. Only one thread may be doing
 * this, with the host's signals blocked. */
void call_on_roomy_stack(void (*run)(void *argument), void *argument);

/* The calling thread keeps this stack if it forks. */
void thread_stack_adopt(const struct thread_stack *stack);

/* Visits each thread that has adopted one. It may have ended by then. */
void thread_stacks_visit_adopters(void (*visit)(pid_t tid));

/* Unmaps the rest, in a child that glibc's fork has made. */
void thread_stacks_unmap_parents(void);

#endif
