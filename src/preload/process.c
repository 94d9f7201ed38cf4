/* The calls that end a process without its exit handlers, or that want it to have a single thread. */
#include "preload/activation.h"
#include "preload/interpose.h"
#include "recorder/lifecycle.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

INTERPOSE(_exit);
INTERPOSE(daemon);
INTERPOSE(unshare);
INTERPOSE(setns);

void _exit(int status)
{
    lifecycle_exit();
    next__exit()(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

/* The parent leaves by an _exit inside glibc. The child begins its recording at the fork. */
int daemon(int keeps_directory, int keeps_streams)
{
    pid_t parent = getpid();
    bool was_recording = activation_suspend(END_EXIT);
    int result = next_daemon()(keeps_directory, keeps_streams);
    if (was_recording && getpid() == parent) {
        activation_resume();
    }
    return result;
}

/* Entering a user or mount namespace fails while there are other threads, ours included. */
static bool step_aside_after(int result)
{
    if (result == 0 || (errno != EINVAL && errno != EUSERS) || !activation_suspend(END_STOPPED)) {
        return false;
    }
    lifecycle_await_no_threads();
    return true;
}

int unshare(int flags)
{
    int result = next_unshare()(flags);
    if (step_aside_after(result)) {
        result = next_unshare()(flags);
        activation_resume();
    }
    return result;
}

int setns(int fd, int kind)
{
    int result = next_setns()(fd, kind);
    if (step_aside_after(result)) {
        result = next_setns()(fd, kind);
        activation_resume();
    }
    return result;
}
