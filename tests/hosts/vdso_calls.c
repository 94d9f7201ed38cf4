/* Spends its time reading clocks, which the kernel serves from code that has no file.
 * Exposes: modules that are read only from disk. */
#include "host.h"
#include <sched.h>
#include <sys/time.h>

KEEP long hot_vdso_calls(double deadline)
{
    long calls = 0;
    for (double last = 0; last < deadline; calls++) {
        struct timeval day;
        CHECK(gettimeofday(&day, NULL) == 0 && time(NULL) > 0 && sched_getcpu() >= 0);
        double next = now();
        CHECK(next >= last);
        last = next;
    }
    return calls;
}

int main(int argc, char **argv)
{
    printf("ok %ld calls\n", hot_vdso_calls(now() + duration(argc, argv)));
    return 0;
}
