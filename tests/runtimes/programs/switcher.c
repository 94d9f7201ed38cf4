/* Spends its time under a function that no reading of its code can get out of, as it jumps back
 * through a register. Whether it has unwind data is up to the compiler's options. For x86-64. */
#include <time.h>

__attribute__((noinline)) static void hot(void)
{
    while (clock() < CLOCKS_PER_SEC * 4 / 10) {
        for (volatile int i = 0; i < 1000000; i++) {
        }
    }
}

__attribute__((noinline)) static void switcher(void)
{
    volatile char locals[256];
    locals[0] = 0;
    hot();
    __asm__ volatile("lea 1f(%%rip), %%rax; jmp *%%rax; 1:" ::: "rax");
    locals[1] = locals[0];
}

int main(void)
{
    switcher();
    return 0;
}
