/* Recognises a wait for a pthread mutex, and finds who holds it. glibc keeps the holder's thread id
 * in the mutex, whose first word is the futex that its waiters sleep on. */
#ifndef PROF_PROCESS_MUTEX_WAIT_H
#define PROF_PROCESS_MUTEX_WAIT_H

#include "process/thread_state.h"

/* The address of the mutex that a thread with this entry and stack waits for, or 0. */
uintptr_t mutex_waited_for(const struct kernel_entry *entry, const struct log_stack *stack);

/* 0 if nobody holds it. */
uint32_t mutex_holder(uintptr_t address);

#endif
