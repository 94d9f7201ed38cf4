/* The recording side's allocator. It takes pages from the kernel, so that the library's threads
 * never meet the host's malloc or its locks. A forked child inherits none of it. */
#ifndef PROF_BASE_MEMORY_H
#define PROF_BASE_MEMORY_H

#include <stddef.h>

/* Marks a static variable of several pages. The preloaded library keeps these apart, so that a
 * short process touches few pages for all the small ones. */
#define LARGE_VARIABLE __attribute__((section(".bss.large")))

/* Zeroed and aligned to its size up to 64 bytes, or NULL. A large block takes up memory only where
 * it is touched. Thread-safe, but not for signal handlers. */
void *memory_alloc(size_t size);

/* `size` is what was asked for. NULL is fine. */
void memory_free(void *block, size_t size);

/* Forgets every block, in a forked child. */
void memory_reset_after_fork(void);

#endif
