/* Burns a slice of its time and then replaces itself by exec, 50 times over.
 * Exposes: a timer or pending signal that outlives its handler, and samples lost at exec. */
#include "host.h"

enum { EXECS = 50 };

KEEP void hot_exec_self(double seconds)
{
    SPIN_UNTIL(now() + seconds);
}

int main(int argc, char **argv)
{
    double seconds = duration(argc, argv);
    int done = argc > 2 ? atoi(argv[2]) : 0;
    hot_exec_self(seconds / (EXECS + 1));
    if (done == EXECS) {
        printf("ok %d execs\n", done);
        return 0;
    }
    char self[PATH_MAX], next[16];
    own_path(self);
    snprintf(next, sizeof next, "%d", done + 1);
    execl(self, self, argc > 1 ? argv[1] : "1", next, (char *)NULL);
    fail("exec %s: %s", next, strerror(errno));
}
