#include "outside/perf_registers.h"

/* Without the flags and the segment registers, which have bits 9 to 15. */
const uint64_t perf_register_mask = 0xff01ff;

struct registers registers_of_perf(const uint64_t values[PERF_REGISTER_COUNT])
{
    enum { AX, BX, CX, DX, SI, DI, BP, SP, IP, R8, R9, R10, R11, R12, R13, R14, R15 };
    static const uint8_t by_dwarf_number[CPU_REGISTER_COUNT] = {
        AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R11, R12, R13, R14, R15};
    struct registers registers = {.pc = values[IP], .known = (1U << CPU_REGISTER_COUNT) - 1};
    for (int i = 0; i < CPU_REGISTER_COUNT; i++) {
        registers.values[i] = values[by_dwarf_number[i]];
    }
    return registers;
}
