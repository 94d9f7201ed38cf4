/* Walks and names the stack that the kernel has copied into a sample. */
#ifndef PROF_OUTSIDE_SAMPLE_STACK_H
#define PROF_OUTSIDE_SAMPLE_STACK_H

#include "outside/address_space.h"
#include "outside/perf_record.h"

/* The result lasts until the next call. */
struct log_stack sample_stack(struct perf_record *record, struct address_space *space,
                              uint32_t max_depth);

#endif
