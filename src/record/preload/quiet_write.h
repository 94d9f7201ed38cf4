/* A write that fails can raise SIGPIPE or SIGXFSZ. When it is the library's, on a thread of the
 * host's, the signal must neither kill the host nor be left pending for it. */
#ifndef PROF_PRELOAD_QUIET_WRITE_H
#define PROF_PRELOAD_QUIET_WRITE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define RAISED_BY_WRITES (UINT64_C(1) << (SIGPIPE - 1) | UINT64_C(1) << (SIGXFSZ - 1))

struct quiet_write {
    uint64_t mask;
    uint64_t pending; /* the host's own */
};

static inline struct quiet_write quiet_write_begin(void)
{
    struct quiet_write before = {0};
    uint64_t raised = RAISED_BY_WRITES;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &raised, &before.mask, sizeof raised);
    syscall(SYS_rt_sigpending, &before.pending, sizeof before.pending);
    return before;
}

/* `has_failed` keeps a signal that somebody sends meanwhile from being taken for the write's. */
static inline void quiet_write_end(struct quiet_write before, bool has_failed)
{
    uint64_t raised = RAISED_BY_WRITES & ~before.pending;
    if (has_failed) {
        syscall(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before.mask, NULL, sizeof before.mask);
}

#endif
