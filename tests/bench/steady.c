/* Steady work for ./gate: four functions with a fixed number of steps, one of which can grow.
 * Usage: steady STEPS ROUNDS GROWTH_PERCENT. With no arguments, it prints the steps of a second. */
#include "support/work.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFINE_STEPS(name)                                                                         \
    __attribute__((noinline)) static void name(double steps)                                       \
    {                                                                                              \
        __asm__ volatile("" : : "r"(#name));                                                       \
        WORK_LOOP((uint64_t)steps);                                                                \
    }

DEFINE_STEPS(parse)
DEFINE_STEPS(query)
DEFINE_STEPS(render)
DEFINE_STEPS(send_reply)

int main(int argc, char **argv)
{
    if (argc != 4) {
        printf("%" PRIu64 "\n", work_steps(1000));
        return 0;
    }
    long rounds = strtol(argv[2], NULL, 10);
    double percent = strtod(argv[1], NULL) / (double)rounds / 100;
    double growth = strtod(argv[3], NULL);
    for (long i = 0; i < rounds; i++) {
        parse(40 * percent);
        query(30 * percent);
        render((20 + growth) * percent);
        send_reply(10 * percent);
    }
    return 0;
}
