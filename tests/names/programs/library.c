/* Only a full symbol table names the function that works, and only DWARF the one inlined there. */
#include "burn.h"

static inline __attribute__((always_inline)) void inlined_work(void)
{
    BURN();
}

static __attribute__((noinline)) void hidden_work(void)
{
#ifdef BREAKS_UNWIND_DATA
    __asm__ volatile(
        ".cfi_escape 0x0f, 1, 0xff"); /* the frame's address is an invalid expression */
#endif
    inlined_work();
}

void entry(void)
{
    hidden_work();
    __asm__ volatile("");
}
