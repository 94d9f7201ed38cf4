/* Stacks for the library's threads. In a forked child glibc would hand out the stacks of the
 * parent's other threads, whose contents the host may still need. */
#ifndef PROF_BASE_THREAD_STACK_H
#define PROF_BASE_THREAD_STACK_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct thread_stack {
    void *mapping; /* NULL: none */
    size_t size;
};

/* Looks up what it needs in the C library. This takes the loader's lock. */
void thread_stacks_prepare(void);

/* Maps a stack with at least so much room, and puts it in the attributes. */
bool thread_stack_create(struct thread_stack *stack, size_t room, pthread_attr_t *attributes);

/* The thread must have been joined. */
void thread_stack_destroy(struct thread_stack *stack);

#endif
