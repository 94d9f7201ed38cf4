/* Descends through frames of changing size and alignment, and leaves them all by longjmp.
 * Exposes: state kept about frames that are gone, and rules that assume a fixed frame. */
#include "host.h"
#include <alloca.h>
#include <setjmp.h>

static sigjmp_buf top;
static uint64_t random_state = 0x9e3779b97f4a7c15;

KEEP void hot_longjmp_alloca(void)
{
    SPIN(2000);
}

KEEP static int descend(int levels)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *variable = alloca(1 + next_random(&random_state) % 2000);
    aligned[0] = variable[0] = (char)levels;
    if (levels == 0) {
        hot_longjmp_alloca();
        if (aligned[0] == 0) {
            siglongjmp(top, 1);
        }
        return 0;
    }
    return descend(levels - 1) + aligned[0];
}

int main(int argc, char **argv)
{
    static double deadline;
    static long jumps;
    deadline = now() + duration(argc, argv);
    if (sigsetjmp(top, 0)) {
        jumps++;
    }
    if (now() < deadline) {
        descend((int)(next_random(&random_state) % 20));
        fail("the jump did not happen");
    }
    printf("ok %ld jumps\n", jumps);
    return 0;
}
