/* The calls that block signals or wait for them. */
#include "preload/activation.h"
#include "preload/interpose.h"
#include "preload/signals.h"
#include "sampler/signal_setup.h"

#include <sys/signalfd.h>

INTERPOSE(pthread_sigmask);
INTERPOSE(sigprocmask);
INTERPOSE(sigwait);
INTERPOSE(sigwaitinfo);
INTERPOSE(sigtimedwait);
INTERPOSE(signalfd);

typedef int mask_function(int how, const sigset_t *set, sigset_t *before);

static _Thread_local bool seems_blocked;

static const sigset_t *without_ours(const sigset_t *set, sigset_t *copy)
{
    if (!set || !activation_applies()) {
        return set;
    }
    *copy = *set;
    sigdelset(copy, sampling_signal());
    return copy;
}

void signals_take_over(void)
{
    sigset_t ours;
    sigset_t before;
    sigemptyset(&ours);
    sigaddset(&ours, sampling_signal());
    next_pthread_sigmask()(SIG_UNBLOCK, &ours, &before);
    seems_blocked |= sigismember(&before, sampling_signal()) == 1;
}

bool signals_seem_blocked(void)
{
    return seems_blocked;
}

void signals_inherit(bool seem_blocked)
{
    seems_blocked = seem_blocked;
    signals_take_over(); /* the thread's attributes may have had a mask */
}

static int change_mask(mask_function *next, int how, const sigset_t *set, sigset_t *before)
{
    if (!activation_applies()) {
        return next(how, set, before);
    }
    int number = sampling_signal();
    bool seemed_blocked = seems_blocked;
    bool is_named = set && sigismember(set, number) == 1;
    sigset_t copy;
    sigset_t unwanted; /* with it the handler can tell that a sample here was not blocked */
    int result =
        next(how, how == SIG_UNBLOCK ? set : without_ours(set, &copy), before ? before : &unwanted);
    if (result != 0) {
        return result;
    }
    if (is_named || (set && how == SIG_SETMASK)) {
        seems_blocked = is_named && how != SIG_UNBLOCK;
    }
    if (before && seemed_blocked) {
        sigaddset(before, number);
    }
    return 0;
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *before)
{
    return change_mask(next_pthread_sigmask(), how, set, before);
}

int sigprocmask(int how, const sigset_t *set, sigset_t *before)
{
    return change_mask(next_sigprocmask(), how, set, before);
}

int sigwait(const sigset_t *set, int *number)
{
    sigset_t copy;
    return next_sigwait()(without_ours(set, &copy), number);
}

int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    sigset_t copy;
    return next_sigwaitinfo()(without_ours(set, &copy), info);
}

int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    sigset_t copy;
    return next_sigtimedwait()(without_ours(set, &copy), info, timeout);
}

int signalfd(int fd, const sigset_t *set, int flags)
{
    sigset_t copy;
    return next_signalfd()(fd, without_ours(set, &copy), flags);
}
