#include "preload/handler_guard.h"

#include "base/signal_names.h"
#include "base/thread_stack.h"
#include "sampler/handler.h"
#include "sampler/signal_setup.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum guarded_kind { DEFERRING_HANDLERS = 1 << 0, NESTING_HANDLERS = 1 << 1 };

/* Relaxed: each stands alone. A race between two threads' calls of sigaction is the host's own. */
static _Atomic unsigned guarded_kinds;
static _Atomic uint64_t guarded_actions;
static _Atomic(sighandler_t) cancel_handler; /* glibc's, from the first pthread_cancel on */

static bool guards(enum guarded_kind kind)
{
    return atomic_load_explicit(&guarded_kinds, memory_order_relaxed) & kind;
}

int handler_guard_change_action(action_call *next, int number, const struct sigaction *action,
                                struct sigaction *before)
{
    uint64_t bit = signals_of_number(number);
    bool was_guarded = atomic_load_explicit(&guarded_actions, memory_order_relaxed) & bit;
    bool is_guarded = action && action->sa_flags & SA_ONSTACK &&
                      guards(action->sa_flags & SA_NODEFER ? NESTING_HANDLERS : DEFERRING_HANDLERS);
    struct sigaction guarded;
    if (is_guarded) {
        guarded = *action;
        guarded.sa_mask.__val[0] |= signal_bit(RESERVED_SIGNAL);
    }
    if (next(number, is_guarded ? &guarded : action, before) != 0) {
        return -1;
    }
    if (is_guarded) {
        atomic_fetch_or_explicit(&guarded_actions, bit, memory_order_relaxed);
    } else if (action) {
        atomic_fetch_and_explicit(&guarded_actions, ~bit, memory_order_relaxed);
    }
    if (before) {
        before->sa_mask.__val[0] &= ~(was_guarded ? signal_bit(RESERVED_SIGNAL) : 0);
        handler_hide(before);
    }
    return 0;
}

void handler_guards_begin(action_call *next, bool fits_two_frames)
{
    unsigned kinds = DEFERRING_HANDLERS | (fits_two_frames ? 0U : NESTING_HANDLERS);
    atomic_fetch_or_explicit(&guarded_kinds, kinds, memory_order_relaxed);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (number != CANCEL_SIGNAL && number != RESERVED_SIGNAL &&
            next(number, NULL, &action) == 0 && action.sa_flags & SA_ONSTACK) {
            handler_guard_change_action(next, number, &action, NULL);
        }
    }
}

static bool is_on_alternate_stack(void)
{
    stack_t current;
    return syscall(SYS_sigaltstack, NULL, &current) == 0 && current.ss_flags & SS_ONSTACK;
}

void handler_guard_release(uint64_t signals)
{
    if (signals & atomic_load_explicit(&guarded_actions, memory_order_relaxed) &&
        !(guards(NESTING_HANDLERS) && is_on_alternate_stack())) {
        uint64_t guard = signal_bit(RESERVED_SIGNAL);
        syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &guard, NULL, sizeof guard);
    }
}

static void on_cancel_signal(int number, siginfo_t *info, void *context)
{
    struct sigaction theirs = {.sa_handler =
                                   atomic_load_explicit(&cancel_handler, memory_order_relaxed)};
    if (info->si_code == SI_QUEUE && info->si_value.sival_ptr == &guarded_kinds) {
        ((ucontext_t *)context)->uc_sigmask.__val[0] &= ~signal_bit(RESERVED_SIGNAL);
    } else if (theirs.sa_handler != SIG_DFL && theirs.sa_handler != SIG_IGN) {
        theirs.sa_sigaction(number, info, context);
    }
}

/* glibc may install its handler at any moment, and that one ignores our messages. */
static bool share_cancel_signal(void)
{
    sighandler_t handler = (struct sigaction){.sa_sigaction = on_cancel_signal}.sa_handler;
    struct kernel_action ours;
    struct kernel_action theirs;
    if (syscall(SYS_rt_sigaction, RESERVED_SIGNAL, NULL, &ours, sizeof ours.mask) != 0 ||
        !(ours.flags & SA_SIGINFO) ||
        syscall(SYS_rt_sigaction, CANCEL_SIGNAL, NULL, &theirs, sizeof ours.mask) != 0) {
        return false;
    }
    ours = (struct kernel_action){handler, ours.flags, ours.restorer, 0};
    while (theirs.handler != handler) {
        atomic_store_explicit(&cancel_handler, theirs.handler, memory_order_relaxed);
        if (syscall(SYS_rt_sigaction, CANCEL_SIGNAL, &ours, &theirs, sizeof ours.mask) != 0) {
            return false;
        }
    }
    return true;
}

static void send_lift(pid_t tid)
{
    siginfo_t info = {.si_signo = CANCEL_SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = &guarded_kinds;
    if (tid != syscall(SYS_gettid)) {
        syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, CANCEL_SIGNAL, &info);
    }
}

void handler_guards_lift(void)
{
    if (guards(DEFERRING_HANDLERS) && share_cancel_signal()) {
        thread_stacks_visit_adopters(send_lift);
    }
}
