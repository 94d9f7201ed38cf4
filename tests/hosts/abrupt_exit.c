/* Burns CPU and leaves by _exit(0), so no exit handler or destructor runs.
 * Exposes: profiles that are written only at a normal exit. */
#include "host.h"

KEEP void hot_abrupt_exit(double seconds)
{
    /* CPU time, so that a busy machine samples it as often. Each look at that clock is a chance to
     * lose the CPU between two ticks, so there are few. */
    for (double end = thread_cpu() + seconds; thread_cpu() < end;) {
        SPIN(10000000);
    }
}

int main(int argc, char **argv)
{
    hot_abrupt_exit(duration(argc, argv));
    puts("ok leaving by _exit");
    CHECK(fflush(stdout) == 0);
    _exit(0);
}
