#include "collector/rotate_signal.h"

#include "base/failure.h"
#include "base/signal_names.h"
#include "sampler/signal_setup.h"
#include "sampler/slot.h"

#include <errno.h>
#include <signal.h>

/* See signal_setup.c. */
extern int __sigaction(int number, const struct sigaction *action, struct sigaction *before);

/* Relaxed: a count publishes nothing. Both hold in a forked child, which inherits the handlers. */
static _Atomic uint32_t counts[NSIG];
static bool was_installed[NSIG];

static void handle_request(int number)
{
    int saved_errno = errno;
    atomic_fetch_add_explicit(&counts[number], 1, memory_order_relaxed);
    wakeup_send(&sampler.collector_wakeup);
    errno = saved_errno;
}

int rotate_signal_install(int number)
{
    if (!is_request_signal(number) || number == public_signal()) {
        return failure(EINVAL,
                       "signal %d cannot request a switch; use " REQUEST_SIGNAL_CHOICES
                       ", and not the sampling signal",
                       number);
    }
    struct sigaction current;
    if (__sigaction(number, NULL, &current) != 0) {
        return failure(errno, "signal %d cannot be used: %s", number, errno_text(errno));
    }
    if (current.sa_handler != SIG_DFL && current.sa_handler != SIG_IGN) {
        /* A host that has taken it over since keeps it, and its children are still recorded. */
        return was_installed[number]
                   ? 0
                   : failure(EBUSY, "the program handles signal %d itself; choose another", number);
    }
    struct sigaction ours = {.sa_handler = handle_request, .sa_flags = SA_RESTART};
    if (__sigaction(number, &ours, NULL) != 0) {
        return failure(errno, "signal %d cannot be handled: %s", number, errno_text(errno));
    }
    was_installed[number] = true;
    return 0;
}

/* Unblocking it here would run the handler of a host that has taken the signal over, on a thread
 * where its descriptors name our files. */
void rotate_signal_take_blocked(int number)
{
    struct sigaction current;
    if (!number || __sigaction(number, NULL, &current) != 0 ||
        current.sa_handler != handle_request) {
        return;
    }
    uint64_t set = UINT64_C(1) << (number - 1);
    struct timespec no_wait = {0};
    while (syscall(SYS_rt_sigtimedwait, &set, NULL, &no_wait, sizeof set) == number) {
        atomic_fetch_add_explicit(&counts[number], 1, memory_order_relaxed);
    }
}

uint32_t rotate_signal_count(int number)
{
    return atomic_load_explicit(&counts[number], memory_order_relaxed);
}
