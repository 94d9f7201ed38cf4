/* The code that JITs register. It is in the host's malloc, so that it survives a fork, and only the
 * host's threads allocate and free it. A removed range stays until no sample can need it. */
#ifndef PROF_RUNTIMES_JIT_RANGES_H
#define PROF_RUNTIMES_JIT_RANGES_H

#include "runtimes/code_index.h"

/* `given` has every field. These return 0 or a failure(). No handler of the host's may interrupt.
 */
int jit_ranges_add(const struct prof_jit_code *given);
int jit_ranges_remove(uintptr_t start);

/* For the collector. The result is valid until it moves the horizon. */
struct generated_code *jit_ranges_find(uintptr_t address, uint64_t time_ns);

/* Says that no sample from before this time is left to name; NEVER if none is taken at all. */
void jit_ranges_set_horizon(uint64_t time_ns);

/* Keeps the ranges that are removed from now on, if the horizon is NEVER. Both this and
 * jit_ranges_set_horizon need the recorder's lock. */
void jit_ranges_start_keeping(void);

bool jit_ranges_has_removed(void);

/* Frees the removed ranges from before the horizon, as adding and removing do. */
void jit_ranges_sweep(void);

/* In the child, as a thread that is gone may have been changing the ranges. Their lock is not held
 * across fork, which may wait for a lock of the host's that a JIT holds while it calls us. */
void jit_ranges_mend_after_fork(void);

#endif
