/* Generated code as it was at the time of one sample, whether a JIT registered it, a perf map
 * lists it or it is Java's. For the collector alone. */
#ifndef PROF_RUNTIMES_GENERATED_CODE_H
#define PROF_RUNTIMES_GENERATED_CODE_H

#include "runtimes/code_index.h"

/* Call it before walking and naming each sample. Its frames are valid until the next call. */
void generated_code_look_at(uint64_t time_ns);

uint64_t generated_code_time(void);

/* Says that every sample from before this time has been named. */
void generated_code_done_until(uint64_t time_ns);

/* NULL if nothing is known there. Its function has a key. */
const struct generated_code *generated_code_at(uintptr_t address);

/* Reads code that is in no module, even if it has been removed since. */
bool generated_code_read(uintptr_t address, void *out, size_t size);

/* Whether some of it can be named only until its address is reused. */
bool generated_code_is_fleeting(void);

void generated_code_close(void);
void generated_code_reset_after_fork(void);

#endif
