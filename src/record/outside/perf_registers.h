/* A sample's registers, which perf events number in a way of their own on each CPU type. */
#ifndef PROF_OUTSIDE_PERF_REGISTERS_H
#define PROF_OUTSIDE_PERF_REGISTERS_H

#include "unwind/cpu.h"

enum { PERF_REGISTER_COUNT = CPU_REGISTER_COUNT + 1 }; /* with the pc */

/* Asks for those, which then come in the order of their bits. */
extern const uint64_t perf_register_mask;

struct registers registers_of_perf(const uint64_t values[PERF_REGISTER_COUNT]);

#endif
