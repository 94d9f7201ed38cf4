#ifndef TESTS_BENCH_CYCLES_X86_64_H
#define TESTS_BENCH_CYCLES_X86_64_H

#include <stdint.h>

static inline uint64_t cycles_now(void)
{
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
}

#endif
