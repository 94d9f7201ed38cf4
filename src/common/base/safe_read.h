/* Reads memory of this process that may not be mapped. Safe in a signal handler; changes errno.
 *
 * Where process_vm_readv is refused, a page is checked and then copied, which faults if another
 * thread unmaps it in between. A thread may then read only memory that it is using itself, unless
 * it has a memory_reader. */
#ifndef PROF_BASE_SAFE_READ_H
#define PROF_BASE_SAFE_READ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SMALLEST_PAGE = 4096 };

static inline size_t rest_of_page(uintptr_t address)
{
    return SMALLEST_PAGE - address % SMALLEST_PAGE;
}

/* Copies up to the first unreadable page, and returns how many bytes that was. */
size_t safe_read_some(void *out, uintptr_t address, size_t size);

static inline bool safe_read(void *out, uintptr_t address, size_t size)
{
    return safe_read_some(out, address, size) == size;
}

/* Like safe_read_some, with no fallback: false if process_vm_readv is refused. */
bool vm_read_some(void *out, uintptr_t address, size_t size, size_t *copied);

/* Copies text, cutting it to fit. Unreadable text comes out empty. */
void safe_read_text(char *out, uintptr_t address, size_t capacity);

/* As far as any read has shown. */
bool is_vm_read_refused(void);

struct memory_reader {
    bool (*read_in_page)(struct memory_reader *reader, void *out, uintptr_t address, size_t size);
};

/* For the calling thread; NULL takes it back. */
void safe_read_fall_back_on(struct memory_reader *reader);

/* How many of these bytes come before the first unreadable page. Reads none of them. */
size_t readable_size(uintptr_t address, size_t size);

/* How far down from `high` every page can be read, as far as the page boundary `low`. */
uintptr_t lowest_readable(uintptr_t low, uintptr_t high);

/* Copies memory that is known to be mapped. A sanitizer in the host does not see it, and so cannot
 * object to the red zones in a stack. */
void unchecked_copy(void *out, uintptr_t address, size_t size);

#endif
