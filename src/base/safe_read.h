/* Reads memory of this process that may not be mapped. Safe in a signal handler; changes errno. */
#ifndef PROF_BASE_SAFE_READ_H
#define PROF_BASE_SAFE_READ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies up to the first unreadable page, and returns how many bytes that was. */
size_t safe_read_some(void *out, uintptr_t address, size_t size);

static inline bool safe_read(void *out, uintptr_t address, size_t size)
{
    return safe_read_some(out, address, size) == size;
}

/* Copies text, cutting it to fit. Unreadable text comes out empty. */
void safe_read_text(char *out, uintptr_t address, size_t capacity);

/* How far down from `high` every page can be read, as far as the page boundary `low`. */
uintptr_t lowest_readable(uintptr_t low, uintptr_t high);

/* Copies memory that is known to be mapped. A sanitizer in the host does not see it, and so cannot
 * object to the red zones in a stack. */
void unchecked_copy(void *out, uintptr_t address, size_t size);

#endif
