/* Recurses 20000 frames deep and burns CPU at the bottom, again and again.
 * Exposes: overrun stack buffers, and walks so slow that the host makes no progress. */
#include "host.h"

enum { DEPTH = 20000 };

KEEP void hot_deep_recursion(void)
{
    SPIN(5000000);
}

KEEP static long descend(long level)
{
    volatile long kept = level;
    if (level == 0) {
        hot_deep_recursion();
        return 0;
    }
    long below = descend(level - 1);
    return below + kept;
}

int main(int argc, char **argv)
{
    double deadline = now() + duration(argc, argv);
    long dives = 0;
    for (; now() < deadline; dives++) {
        CHECK(descend(DEPTH) == (long)DEPTH * (DEPTH + 1) / 2);
    }
    printf("ok %ld dives of %d frames\n", dives, DEPTH);
    return 0;
}
