#include "outside/perf_registers.h"

#include <string.h>

/* x0 to x30, sp and pc, just as DWARF numbers them. */
const uint64_t perf_register_mask = (UINT64_C(1) << PERF_REGISTER_COUNT) - 1;

struct registers registers_of_perf(const uint64_t values[PERF_REGISTER_COUNT])
{
    struct registers registers = {.pc = values[CPU_REGISTER_COUNT], .known = UINT32_MAX};
    memcpy(registers.values, values, sizeof registers.values);
    return registers;
}
