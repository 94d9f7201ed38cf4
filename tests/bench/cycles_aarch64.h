#ifndef TESTS_BENCH_CYCLES_AARCH64_H
#define TESTS_BENCH_CYCLES_AARCH64_H

#include <stdint.h>

static inline uint64_t cycles_now(void)
{
    uint64_t count;
    __asm__ volatile("isb\n mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

#endif
