/* The calls that make a process, or end one without its exit handlers.
 *
 * A child's recording begins once fork has returned. A fork handler would be too early to start
 * threads, as the host's allocator may still be locked.
 *
 * _Fork and clone run no fork handlers, so their child keeps any lock that another thread held.
 * They first wait for a recording that was put off, whose starter takes the loader's. */
#include "api/lifecycle.h"
#include "preload/activation.h"
#include "preload/interpose.h"
#include "sampler/cold_state.h"

#include <errno.h>
#include <pty.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

INTERPOSE(fork);
INTERPOSE(forkpty);
INTERPOSE(clone);
INTERPOSE(daemon);
INTERPOSE(_exit);

static pid_t record_if_child(pid_t result)
{
    if (result == 0 && activation_applies()) {
        activation_begin();
    }
    return result;
}

pid_t fork(void)
{
    pid_t result = next_fork()();
    if (result < 0 && errno == EAGAIN && activation_give_way()) {
        result = next_fork()();
    }
    return record_if_child(result);
}

EXPORTED pid_t __fork(void);
pid_t __fork(void)
{
    return fork();
}

#if __GLIBC_PREREQ(2, 34)
/* Its child may be in a signal handler, where no thread can be started. */
INTERPOSE(_Fork);
pid_t _Fork(void)
{
    cold_state_finish();
    pid_t result = next__Fork()();
    if (result > 0 && activation_applies() && lifecycle_is_own_process()) {
        activation_note_own_obstacle(OBSTACLE_BARE_FORK);
    }
    return result;
}
#endif

int clone(int (*run)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    pid_t *parents_tid = va_arg(rest, pid_t *);
    void *thread_storage = va_arg(rest, void *);
    pid_t *childs_tid = va_arg(rest, pid_t *);
    va_end(rest);
    cold_state_finish();
    return next_clone()(run, stack, flags, argument, parents_tid, thread_storage, childs_tid);
}

int forkpty(int *master, char *name, const struct termios *modes, const struct winsize *size)
{
    return record_if_child(next_forkpty()(master, name, modes, size));
}

/* The parent leaves by an _exit inside glibc. */
int daemon(int keeps_directory, int keeps_streams)
{
    bool was_recording = activation_suspend(END_EXIT);
    int result = next_daemon()(keeps_directory, keeps_streams);
    if (was_recording) {
        activation_resume();
    }
    return result;
}

void _exit(int status)
{
    activation_exit();
    next__exit()(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}
