/* Spins on the clock, and prints the median length of its interruptions. Under a profiler at 1 kHz
 * most of those are samples, and the median holds on a busy machine too. */
#include "workloads.h"

#include <stdio.h>

enum { GAP_COUNT = 800 };

#define SHORTEST_GAP 4e-6
#define LONGEST_GAP 200e-6 /* in a longer one, another thread had the CPU */

int main(void)
{
    static double gaps[GAP_COUNT];
    double before = seconds_now();
    for (size_t count = 0; count < GAP_COUNT;) {
        double now = seconds_now();
        gaps[count] = now - before;
        count += gaps[count] > SHORTEST_GAP && gaps[count] < LONGEST_GAP;
        before = now;
    }
    printf("gap_us %f\n", 1e6 * median_of(gaps, GAP_COUNT));
    return 0;
}
