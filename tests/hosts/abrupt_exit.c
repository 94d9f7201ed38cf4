/* Burns CPU and leaves by _exit(0), so no exit handler or destructor runs.
 * Exposes: profiles that are written only at a normal exit. */
#include "host.h"

KEEP void hot_abrupt_exit(double seconds)
{
    SPIN_UNTIL(now() + seconds);
}

int main(int argc, char **argv)
{
    hot_abrupt_exit(duration(argc, argv));
    puts("ok leaving by _exit");
    CHECK(fflush(stdout) == 0);
    _exit(0);
}
