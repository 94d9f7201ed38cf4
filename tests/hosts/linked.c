/* Turns a host into one that links the library and enables it first thing in main. */
#include "host.h"
#include <fcntl.h>
#include <prof/prof.h>
#include <signal.h>

const int host_is_linked = 1;

int __real_main(int argc, char **argv);
int __real_sigwait(const sigset_t *set, int *number);

int __wrap_main(int argc, char **argv)
{
    const char *path = getenv("HOST_LOG");
    const char *hz = getenv("HOST_HZ");
    if (path && hz) {
        struct prof_options options = PROF_OPTIONS_INIT;
        options.hz = (uint32_t)atoi(hz);
        if (prof_enable(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644), &options)) {
            fail("prof_enable: %s", prof_last_error());
        }
    }
    return __real_main(argc, argv);
}

/* One of a linked host's two duties. */
int __wrap_sigwait(const sigset_t *set, int *number)
{
    sigset_t others = *set;
    sigdelset(&others, prof_signal());
    return __real_sigwait(&others, number);
}
