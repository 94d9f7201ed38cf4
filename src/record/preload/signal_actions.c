/* The calls that install handlers.
 *
 * The host's action for the sampling signal is only noted. Its other handlers are sampled like any
 * code, unless they run on an alternate stack that may have no room for a second signal frame. */
#include "preload/activation.h"
#include "preload/interpose.h"
#include "recorder/lifecycle.h"
#include "sampler/signal_setup.h"

#include <stdint.h>

INTERPOSE(sigaction);
INTERPOSE(signal);
INTERPOSE(sigaltstack);

enum { ROOMY_STACK_SIZE = 64 * 1024 };

/* Relaxed: a race between two threads' calls is the host's own. */
static atomic_bool has_small_stack;
static _Atomic uint64_t flipped_masks; /* a bit for each action whose mask is not the host's */

static uint64_t bit_of(int number)
{
    return UINT64_C(1) << (number - 1);
}

static void flip_ours(sigset_t *mask)
{
    if (sigismember(mask, sampling_signal()) == 1) {
        sigdelset(mask, sampling_signal());
    } else {
        sigaddset(mask, sampling_signal());
    }
}

static bool needs_flip(const struct sigaction *action)
{
    bool should_block = action->sa_flags & SA_ONSTACK &&
                        atomic_load_explicit(&has_small_stack, memory_order_relaxed);
    return should_block != (sigismember(&action->sa_mask, sampling_signal()) == 1);
}

static void note_flip(int number, bool is_flipped)
{
    if (is_flipped) {
        atomic_fetch_or_explicit(&flipped_masks, bit_of(number), memory_order_relaxed);
    } else {
        atomic_fetch_and_explicit(&flipped_masks, ~bit_of(number), memory_order_relaxed);
    }
}

static int change_action(int number, const struct sigaction *action, struct sigaction *before)
{
    bool was_flipped = atomic_load_explicit(&flipped_masks, memory_order_relaxed) & bit_of(number);
    bool is_flipped = action && needs_flip(action);
    struct sigaction adjusted;
    if (is_flipped) {
        adjusted = *action;
        flip_ours(&adjusted.sa_mask);
    }
    int result = next_sigaction()(number, is_flipped ? &adjusted : action, before);
    if (result == 0 && action) {
        note_flip(number, is_flipped);
    }
    if (result == 0 && before && was_flipped) {
        flip_ours(&before->sa_mask);
    }
    return result;
}

/* A child of vfork shares our memory, but not our handlers. */
static bool applies_to(int number)
{
    return activation_applies() && number > 0 && number < NSIG && lifecycle_is_own_process();
}

int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    if (!applies_to(number)) {
        return next_sigaction()(number, action, before);
    }
    if (number != sampling_signal()) {
        return change_action(number, action, before);
    }
    handler_swap_host_action(action, before);
    return 0;
}

sighandler_t signal(int number, sighandler_t handler)
{
    if (!applies_to(number)) {
        return next_signal()(number, handler);
    }
    if (number != sampling_signal()) {
        note_flip(number, false);
        return next_signal()(number, handler);
    }
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigaction before;
    handler_swap_host_action(&action, &before);
    return before.sa_handler;
}

static void protect_handlers_on_alternate_stacks(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        bool is_reserved = number > SIGSYS && number < SIGRTMIN;
        if (!is_reserved && number != sampling_signal() &&
            change_action(number, NULL, &action) == 0 && action.sa_flags & SA_ONSTACK) {
            change_action(number, &action, NULL);
        }
    }
}

int sigaltstack(const stack_t *stack, stack_t *before)
{
    if (activation_applies() && stack && !(stack->ss_flags & SS_DISABLE) &&
        stack->ss_size < ROOMY_STACK_SIZE &&
        !atomic_exchange_explicit(&has_small_stack, true, memory_order_relaxed)) {
        protect_handlers_on_alternate_stacks();
    }
    return next_sigaltstack()(stack, before);
}
