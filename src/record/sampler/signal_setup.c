#include "sampler/signal_setup.h"

#include "base/failure.h"
#include "sampler/handler.h"
#include "sampler/slot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A handler may still be reading an earlier action, so each change takes the next of several. */
enum { ACTION_COPIES = 8 };

/* The name by which glibc's own sigaction is reached even where that one is interposed. */
extern int __sigaction(int number, const struct sigaction *action, struct sigaction *before);

#ifdef __SANITIZE_THREAD__
#define __sigaction sigaction /* an instrumented handler must be run by the sanitizer */
#endif

/* Relaxed: each stands alone. */
static _Atomic int chosen_signal;
static _Atomic unsigned action_changes;

static struct sigaction host_actions[ACTION_COPIES];

static int parse_signal(const char *text)
{
    static const struct {
        const char *name;
        int number;
    } usable[] = {
        {"URG", SIGURG},   {"PROF", SIGPROF},   {"VTALRM", SIGVTALRM}, {"USR1", SIGUSR1},
        {"USR2", SIGUSR2}, {"WINCH", SIGWINCH}, {"PWR", SIGPWR},       {"STKFLT", SIGSTKFLT},
    };
    char *end;
    long number = strtol(text, &end, 10);
    number = *end ? 0 : number;
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (size_t i = 0; i < sizeof usable / sizeof *usable; i++) {
        if (number == usable[i].number || strcasecmp(name, usable[i].name) == 0) {
            return usable[i].number;
        }
    }
    /* Real-time signals queue, so a thread that blocked one would use up the user's limit. */
    return failure(EINVAL, "PROF_SIGNAL names no usable signal; set it to URG, PROF, VTALRM, USR1, "
                           "USR2, WINCH, PWR or STKFLT");
}

int sampling_signal(void)
{
    int number = atomic_load_explicit(&chosen_signal, memory_order_relaxed);
    if (number == 0) {
        const char *text = secure_getenv("PROF_SIGNAL");
        number = text && *text ? parse_signal(text) : SIGURG;
        if (number > 0) {
            atomic_store_explicit(&chosen_signal, number, memory_order_relaxed);
        }
    }
    return number;
}

static bool is_our_action(const struct sigaction *action)
{
    return action->sa_sigaction == handle_sampling_signal;
}

static int install_over(const struct sigaction *theirs)
{
    unsigned change = atomic_fetch_add_explicit(&action_changes, 1, memory_order_relaxed);
    struct sigaction *copy = &host_actions[change % ACTION_COPIES];
    *copy = *theirs;
    atomic_store_explicit(&host_action, copy, memory_order_release); /* pairs with pass_to_host */

    /* A host's alternate stack may be too small for us, unless it wants this signal there. */
    struct sigaction ours = {
        .sa_sigaction = handle_sampling_signal,
        .sa_flags = SA_SIGINFO | SA_RESTART | (theirs->sa_flags & SA_ONSTACK),
    };
    /* Nothing may interrupt the handler and leave by longjmp. That includes glibc's cancellation
     * signal, which sigfillset leaves out. A sandbox that traps system calls needs SIGSYS. */
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    sigdelset(&ours.sa_mask, SIGSYS);
    return __sigaction(sampling_signal(), &ours, NULL);
}

int handler_install(void)
{
    int number = sampling_signal();
    if (number < 0) {
        return number;
    }
    struct sigaction current;
    if (__sigaction(number, NULL, &current) != 0 ||
        (!is_our_action(&current) && install_over(&current) != 0)) {
        return failure(errno, "the handler for signal %d cannot be installed: %s", number,
                       errno_text(errno));
    }
    return 0;
}

bool handler_keep_installed(void)
{
    struct sigaction current;
    if (__sigaction(sampling_signal(), NULL, &current) != 0 || is_our_action(&current)) {
        return true;
    }
    bool is_reset = current.sa_handler == SIG_DFL || current.sa_handler == SIG_IGN;
    return is_reset && install_over(&current) == 0;
}

void handler_swap_host_action(const struct sigaction *action, struct sigaction *before)
{
    /* Pairs with install_over. */
    struct sigaction previous = *atomic_load_explicit(&host_action, memory_order_acquire);
    if (action) {
        install_over(action);
    }
    if (before) {
        *before = previous;
    }
}
