/* Only a full symbol table names the function that works, and only DWARF the one inlined there. */
#include "burn.h"

static inline __attribute__((always_inline)) void inlined_work(void)
{
    BURN();
}

static __attribute__((noinline)) void hidden_work(void)
{
    inlined_work();
}

void entry(void)
{
    hidden_work();
    __asm__ volatile("");
}
