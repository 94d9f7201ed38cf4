/* Names the kernel's frames, from /proc/kallsyms. */
#ifndef PROF_OUTSIDE_KERNEL_NAMES_H
#define PROF_OUTSIDE_KERNEL_NAMES_H

#include "format/log_event.h"

/* Returns 0 or a failure(). */
int kernel_names_load(void);

struct log_frame kernel_frame(uint64_t address, bool is_return_address);

#endif
