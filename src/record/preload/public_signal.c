/* The calls by which a host handles, blocks or waits for a signal, under all of glibc's names for
 * them. If we sample with a signal that one of them names, we first move to the reserved one. The
 * call is then passed on as it is, so nothing about the host's signals is ever simulated. */
#include "preload/public_signal.h"

#include "api/lifecycle.h"
#include "base/signal_names.h"
#include "preload/activation.h"
#include "preload/handler_guard.h"
#include "preload/interpose.h"
#include "sampler/handler.h"
#include "sampler/signal_setup.h"

#include <sys/signalfd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* hosts still make those calls */

extern sighandler_t bsd_signal(int number, sighandler_t handler);

void public_signal_yield(uint64_t signals)
{
    int number = sampling_signal();
    if (number != RESERVED_SIGNAL && activation_applies() && signals & signal_bit(number) &&
        lifecycle_is_own_process()) { /* a child of vfork has handlers of its own, and no timer */
        lifecycle_move_to_reserved_signal();
    }
}

void public_signal_yield_action(int number)
{
    if (number == SIGIO && activation_applies()) {
        lifecycle_give_back_sigio();
    }
    public_signal_yield(signals_of_number(number));
}

void public_signal_yield_if_in_use(void)
{
    int number = sampling_signal();
    if (number == RESERVED_SIGNAL) {
        return;
    }
    sigset_t blocked;
    struct sigaction action;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigaction(number, NULL, &action);
    public_signal_yield(action.sa_handler == SIG_DFL ? signals_of_set(&blocked) : UINT64_MAX);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define NAMES_SIGNALS(type, name, parameters, arguments, signals)                                  \
    INTERPOSE(name);                                                                               \
    type name parameters                                                                           \
    {                                                                                              \
        public_signal_yield(signals);                                                              \
        return next_##name() arguments;                                                            \
    }

#define SETS_ACTION(type, name, parameters, arguments)                                             \
    INTERPOSE(name);                                                                               \
    type name parameters                                                                           \
    {                                                                                              \
        public_signal_yield_action(number);                                                        \
        return next_##name() arguments;                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define SETS_HANDLER(name)                                                                         \
    SETS_ACTION(sighandler_t, name, (int number, sighandler_t handler), (number, handler))

#define CHANGES_MASK(name)                                                                         \
    INTERPOSE(name);                                                                               \
    int name(int how, const sigset_t *set, sigset_t *before)                                       \
    {                                                                                              \
        (how == SIG_UNBLOCK ? handler_guard_release : public_signal_yield)(signals_of_set(set));   \
        return next_##name()(how, set, before);                                                    \
    }

/* clang-format off */
SETS_HANDLER(signal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(ssignal)
SETS_HANDLER(sysv_signal)
SETS_HANDLER(__sysv_signal)
SETS_HANDLER(sigset)
SETS_ACTION(int, sigignore, (int number), (number))
SETS_ACTION(int, siginterrupt, (int number, int flag), (number, flag))

CHANGES_MASK(sigprocmask)
CHANGES_MASK(pthread_sigmask)
NAMES_SIGNALS(int, sighold, (int number), (number), signals_of_number(number))
NAMES_SIGNALS(int, sigblock, (int mask), (mask), (unsigned)mask)
NAMES_SIGNALS(int, sigsetmask, (int mask), (mask), (unsigned)mask)

NAMES_SIGNALS(int, sigwait, (const sigset_t *set, int *number), (set, number), signals_of_set(set))
NAMES_SIGNALS(int, sigwaitinfo, (const sigset_t *set, siginfo_t *info), (set, info),
              signals_of_set(set))
NAMES_SIGNALS(int, sigtimedwait, (const sigset_t *set, siginfo_t *info, const struct timespec *time),
              (set, info, time), signals_of_set(set))
NAMES_SIGNALS(int, signalfd, (int fd, const sigset_t *set, int flags), (fd, set, flags),
              signals_of_set(set))
/* clang-format on */
