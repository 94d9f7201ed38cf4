/* Where allocations and frees enter the library: from the front, and by the two public calls. */
#ifndef PROF_API_HEAP_CALLS_H
#define PROF_API_HEAP_CALLS_H

#include <prof/prof.h>

/* At start-up, in the copy of the library that has the state. */
void heap_attach_front(void);

/* With the lock, before a recording or a listener is made. Returns 0 or a failure(). */
int heap_prepare_for(const struct prof_options *options);

void heap_allocated(const void *block, size_t size);
void heap_freed(const void *block);

#endif
