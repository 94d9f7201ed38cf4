/* A program with calls inlined two deep, for looking up its addresses. */
#include "inlined.h"

volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned mix_often(unsigned value, int times)
{
    for (int i = 0; i < times; i++) {
        unsigned mixed = mix(value);
        value ^= mixed >> 3;
    }
    return value;
}

static __attribute__((noinline)) unsigned work(int times)
{
    unsigned value = mix_often(sink, times);
    return mix(value);
}

int main(int argc, char **argv)
{
    (void)argv;
    sink = work(argc) + mix(sink);
    return 0;
}
