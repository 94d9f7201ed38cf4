#include "sampler/signal_setup.h"

#include "base/failure.h"
#include "base/signal_names.h"
#include "sampler/handler.h"
#include "sampler/overflow_guard.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A handler may still be reading an earlier action, so each change takes the next of several. */
enum { ACTION_COPIES = 8 };

/* The name by which glibc's own sigaction is reached even where a sanitizer interposes that one. */
extern int __sigaction(int number, const struct sigaction *action, struct sigaction *before);

#ifdef __SANITIZE_THREAD__
#define __sigaction sigaction /* an instrumented handler must be run by the sanitizer */
#endif

/* Relaxed: each stands alone. */
static _Atomic int public_number;
static atomic_bool uses_reserved;

static enum handler_stack handler_stack;
static unsigned action_changes;
static struct sigaction host_actions[ACTION_COPIES];

int public_signal(void)
{
    int number = atomic_load_explicit(&public_number, memory_order_relaxed);
    if (number == 0) {
        const char *text = secure_getenv("PROF_SIGNAL");
        uint64_t named = SIGURG;
        const char *problem = text && *text ? parse_sampling_signal(text, &named) : NULL;
        if (problem) {
            return failure(EINVAL, "PROF_SIGNAL cannot be used: %s", problem);
        }
        number = (int)named;
        atomic_store_explicit(&public_number, number, memory_order_relaxed);
    }
    return number;
}

int sampling_signal(void)
{
    return atomic_load_explicit(&uses_reserved, memory_order_relaxed) ? RESERVED_SIGNAL
                                                                      : public_signal();
}

static int get_action(struct sigaction *action)
{
    if (sampling_signal() != RESERVED_SIGNAL) {
        return __sigaction(sampling_signal(), NULL, action);
    }
    struct kernel_action found = {0};
    long result = syscall(SYS_rt_sigaction, RESERVED_SIGNAL, NULL, &found, sizeof found.mask);
    *action = (struct sigaction){.sa_handler = found.handler,
                                 .sa_flags = (int)found.flags,
                                 .sa_restorer = found.restorer,
                                 .sa_mask.__val = {found.mask}};
    return (int)result;
}

static int set_action(const struct sigaction *action)
{
    if (sampling_signal() != RESERVED_SIGNAL) {
        return __sigaction(sampling_signal(), action, NULL);
    }
    struct kernel_action wanted = {action->sa_handler, (unsigned)action->sa_flags,
                                   action->sa_restorer, action->sa_mask.__val[0]};
    return (int)syscall(SYS_rt_sigaction, RESERVED_SIGNAL, &wanted, NULL, sizeof wanted.mask);
}

static bool is_our_action(const struct sigaction *action)
{
    return action->sa_sigaction == handle_sampling_signal;
}

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

void handler_hide(struct sigaction *action)
{
    overflow_guard_hide(action);
    if (is_our_action(action)) {
        *action = *atomic_load_explicit(&host_action, memory_order_acquire); /* install_over */
    }
}

static int install_over(const struct sigaction *theirs)
{
    struct sigaction *copy = &host_actions[action_changes++ % ACTION_COPIES];
    *copy = *theirs;
    atomic_store_explicit(&host_action, copy, memory_order_release); /* pairs with pass_to_host */

    bool is_on_stack = handler_stack == HANDLER_STACK_AS_HOSTS
                           ? theirs->sa_flags & SA_ONSTACK
                           : handler_stack == HANDLER_STACK_ALTERNATE;
    struct sigaction ours = *theirs; /* for glibc's way of returning from a handler */
    ours.sa_sigaction = handle_sampling_signal;
    ours.sa_flags &= ~(int)(SA_ONSTACK | SA_NODEFER | SA_RESETHAND);
    ours.sa_flags |= SA_SIGINFO | SA_RESTART | (is_on_stack ? SA_ONSTACK : 0);
    /* Nothing may interrupt the handler and leave by longjmp. That includes glibc's cancellation
     * signal, which sigfillset leaves out. A sandbox that traps system calls needs SIGSYS. */
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    sigdelset(&ours.sa_mask, SIGSYS);
    return set_action(&ours);
}

/* Returns whether our handler is installed, and if so gives the action that it took over. */
static bool get_hidden_action(struct sigaction *action)
{
    bool is_installed = get_action(action) == 0 && is_our_action(action);
    if (is_installed) {
        handler_hide(action);
    }
    return is_installed;
}

bool handler_is_installed(void)
{
    struct sigaction theirs;
    return get_hidden_action(&theirs);
}

void signal_move_to_reserved(void)
{
    struct sigaction theirs;
    if (sampling_signal() != RESERVED_SIGNAL && get_hidden_action(&theirs)) {
        set_action(&(struct sigaction){.sa_handler = SIG_IGN}); /* discards samples on their way */
        set_action(&theirs);
    }
    atomic_store_explicit(&uses_reserved, true, memory_order_relaxed);
}

void handler_choose_stack(enum handler_stack stack)
{
    handler_stack = stack;
    struct sigaction theirs;
    if (get_hidden_action(&theirs)) {
        install_over(&theirs);
    }
}

int handler_install(void)
{
    int number = sampling_signal();
    if (number < 0) {
        return number;
    }
    struct sigaction current;
    int result = get_action(&current);
    if (result == 0 && number == RESERVED_SIGNAL && !has_handler(&current)) {
        return failure(ENOTSUP, "this C library has no signal to share; set PROF_SIGNAL");
    }
    if (result != 0 || (!is_our_action(&current) && install_over(&current) != 0)) {
        return failure(errno, "the handler for signal %d cannot be installed: %s", number,
                       errno_text(errno));
    }
    return 0;
}

enum handler_state handler_restore(void)
{
    struct sigaction current;
    if (get_action(&current) != 0 || is_our_action(&current)) {
        return HANDLER_INTACT;
    }
    /* Only a C library handles the reserved signal, and it does not mind sharing. */
    bool may_take_over = has_handler(&current) == (sampling_signal() == RESERVED_SIGNAL);
    return may_take_over && install_over(&current) == 0 ? HANDLER_RESTORED : HANDLER_REPLACED;
}
