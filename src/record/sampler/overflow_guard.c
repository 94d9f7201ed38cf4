#include "sampler/overflow_guard.h"

#include "sampler/handler.h"
#include "sampler/signal_setup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DESCRIPTORS_SEARCHED = 1024 };

/* Each side sets its own and then reads the other's, in sequentially consistent order. */
static atomic_bool is_wanted;
static atomic_bool is_forbidden;

static long change_action(int number, const struct kernel_action *action,
                          struct kernel_action *before)
{
    return syscall(SYS_rt_sigaction, number, action, before, sizeof action->mask);
}

static bool has_asked_for_sigio(void)
{
    for (int fd = 0; fd < DESCRIPTORS_SEARCHED; fd++) {
        long flags = syscall(SYS_fcntl, fd, F_GETFL);
        if (flags > 0 && flags & O_ASYNC) {
            return true;
        }
    }
    return false;
}

static void on_sigio(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    if (info->si_code != SI_KERNEL || has_asked_for_sigio()) {
        handler_take_default_action(number);
    }
    errno = saved_errno;
}

static sighandler_t guard(void)
{
    return (struct sigaction){.sa_sigaction = on_sigio}.sa_handler;
}

bool overflow_guard_install(void)
{
    atomic_store(&is_wanted, true);
    struct kernel_action action;
    if (atomic_load(&is_forbidden) || change_action(SIGIO, NULL, &action) != 0) {
        return false;
    }
    if (action.handler != SIG_DFL) {
        return action.handler == guard() || action.handler == SIG_IGN;
    }
    change_action(RESERVED_SIGNAL, NULL, &action); /* for its stack, its mask and its way back */
    action.handler = guard();
    return change_action(SIGIO, &action, NULL) == 0;
}

void overflow_guard_remove(void)
{
    struct kernel_action action;
    if (atomic_load(&is_wanted) && change_action(SIGIO, NULL, &action) == 0 &&
        action.handler == guard()) {
        change_action(SIGIO, &(struct kernel_action){.handler = SIG_DFL}, NULL);
    }
    atomic_store(&is_wanted, false);
}

bool overflow_guard_forbid(void)
{
    atomic_store(&is_forbidden, true);
    return atomic_load(&is_wanted);
}

void overflow_guard_hide(struct sigaction *action)
{
    if (action->sa_handler == guard()) {
        *action = (struct sigaction){.sa_handler = SIG_DFL};
    }
}
