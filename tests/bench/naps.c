/* Sleeps for 1 ms and for 4 ms in turn, with work between, and prints the share of the first in the
 * time that it slept. Usage: naps SECONDS */
#include "support/work.h"
#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SHORT_US = 1000, LONG_US = 4000 };

DEFINE_WORK(between_naps)

#define DEFINE_NAP(name, microseconds)                                                             \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        usleep(microseconds);                                                                      \
        __asm__ volatile(""); /* so that it keeps its frame */                                     \
    }

DEFINE_NAP(short_nap, SHORT_US)
DEFINE_NAP(long_nap, LONG_US)

int main(int argc, char **argv)
{
    if (argc != 2) {
        return 2;
    }
    prctl(PR_SET_TIMERSLACK, 1);
    for (double end = seconds_now() + atof(argv[1]); seconds_now() < end;) {
        between_naps(0.5);
        short_nap();
        between_naps(0.5);
        long_nap();
    }
    printf("short_percent %f\n", 100.0 * SHORT_US / (SHORT_US + LONG_US));
    return 0;
}
