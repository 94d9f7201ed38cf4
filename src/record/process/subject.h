/* The process whose stacks are being walked and named. In the library that is always this one. When
 * `prof` samples from outside, it is the one that the sample came from. For the collector alone. */
#ifndef PROF_PROCESS_SUBJECT_H
#define PROF_PROCESS_SUBJECT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Any of its threads; 0 stands for this process. */
void subject_select(pid_t tid);

/* Like safe_read_some. Another process may have ended, or be closed to us, and then gives 0. */
size_t subject_read_some(void *out, uintptr_t address, size_t size);

static inline bool subject_read(void *out, uintptr_t address, size_t size)
{
    return subject_read_some(out, address, size) == size;
}

#endif
