#include "sampler/handler.h"

#include "base/signal_names.h"
#include "sampler/capture.h"
#include "sampler/cold_state.h"
#include "sampler/pause.h"

#include <errno.h>
#include <sys/prctl.h>

enum { EARLY_SIGNALS = 4 }; /* threads are mostly named just after they start */
enum { PASSED_ON_MARK = 0x70726f66 };
#define NAME_LIFETIME_NS (50 * NS_PER_MS)

_Atomic(const struct sigaction *) host_action;

_Thread_local volatile sig_atomic_t host_action_holds;
_Thread_local volatile sig_atomic_t is_leaving_deep_call;

static _Thread_local pid_t own_tid;

void handler_reset_after_fork(void)
{
    own_tid = 0;
}

static void leave_slot(struct slot *slot)
{
    /* Pairs with slot_await_handler: the slot and the modules are no longer in use. */
    atomic_fetch_add_explicit(&slot->handler_steps, 1, memory_order_release);
}

/* See slot.h for why this order is safe. */
static struct slot *enter_slot(uint64_t ticket)
{
    if (!own_tid) {
        own_tid = (pid_t)syscall(SYS_gettid);
    }
    struct slot *slot = ticket && sampler.slots ? slot_of_ticket(ticket) : NULL;
    /* Only the owner may touch the steps. Relaxed: the ticket is checked again below. */
    if (!slot || atomic_load_explicit(&slot->tid, memory_order_relaxed) != own_tid) {
        return NULL;
    }
    atomic_fetch_add(&slot->handler_steps, 1);
    if (atomic_load(&slot->ticket) != ticket) {
        leave_slot(slot);
        return NULL;
    }
    return slot;
}

static void mark_pending(const struct slot *slot)
{
    size_t index = (size_t)(slot - sampler.slots);
    /* Pairs with slots_visit_pending. */
    atomic_fetch_or_explicit(&sampler.pending[index / SLOTS_PER_WORD],
                             UINT64_C(1) << index % SLOTS_PER_WORD, memory_order_release);
}

static void add_thread_name(struct capture *capture, struct slot *slot)
{
    capture->has_thread_name = slot->signal_count < EARLY_SIGNALS ||
                               capture->time_ns - slot->named_at_ns > NAME_LIFETIME_NS;
    if (capture->has_thread_name) {
        capture->has_thread_name = syscall(SYS_prctl, PR_GET_NAME, capture->thread_name) == 0;
        slot->named_at_ns = capture->time_ns;
        slot->signal_count += slot->signal_count < EARLY_SIGNALS;
    }
}

static void record(struct slot *slot, const struct weight *weight, uint64_t now_ns,
                   const ucontext_t *context, uint32_t max_depth)
{
    struct capture *capture = ring_reserve(&slot->ring, capture_most_size(max_depth));
    if (!capture) {
        /* Relaxed: mark_pending publishes them. */
        atomic_fetch_add_explicit(&slot->dropped_us, weight->sampled_us + weight->unsampled_us,
                                  memory_order_relaxed);
        atomic_fetch_add_explicit(&slot->dropped_samples, 1, memory_order_relaxed);
        mark_pending(slot);
        return;
    }
    capture->time_ns = now_ns;
    capture->weight = *weight;
    add_thread_name(capture, slot);
    size_t size = throttle_allows_walk(&slot->throttle)
                      ? capture_thread(capture, slot, context, max_depth)
                      : capture_nothing(capture, LOSS_THROTTLED);
    slot->throttle.walked_ns += clock_now() - now_ns;
    size_t used_before = ring_used(&slot->ring);
    ring_commit(&slot->ring, size);
    mark_pending(slot);
    if (used_before < RING_SIZE / 4 && used_before + size + 2 * sizeof(uint64_t) >= RING_SIZE / 4) {
        wakeup_send(&sampler.collector_wakeup);
    }
}

static enum interruption place_of(const ucontext_t *context, int number)
{
    enum interruption place =
        is_leaving_deep_call ? INTERRUPTED_IN_KERNEL : cpu_interruption(context, number);
    /* Under prof record only the C library blocks the signal, and only around a system call. */
    return place == INTERRUPTED_PERHAPS_LATE && sampler.is_never_blocked ? INTERRUPTED_IN_KERNEL
                                                                         : place;
}

static uint64_t own_cpu_us(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID) / NS_PER_US;
}

static struct weight weigh_fast(struct weigher *weigher, uint32_t period_us,
                                enum interruption place)
{
    if (!weigher_is_early(weigher, period_us)) {
        return weigh_fast_signal(weigher, period_us, place);
    }
    bool has_outlived_a_period = weigher->due_us > weigher->pace.period_us;
    struct weight weight = weigh_early_signal(weigher, period_us, own_cpu_us(), place);
    if (weight.sampled_us && has_outlived_a_period) {
        wakeup_send(&sampler.collector_wakeup); /* which sets the whole period */
    }
    return weight;
}

static struct weight weigh(struct slot *slot, const siginfo_t *info, const ucontext_t *context,
                           uint64_t now_ns)
{
    /* Relaxed: a signal that races with a change is weighed by either value. */
    uint32_t fast_period_us = atomic_load_explicit(&slot->fast_period_us, memory_order_relaxed);
    enum interruption place = place_of(context, info->si_signo);
    if (info->si_code != SI_TIMER) {
        return weigh_fast(&slot->weigher, fast_period_us, place);
    }
    struct tick tick = {now_ns, (uint32_t)info->si_overrun, place, fast_period_us != 0, {0}, 0};
    if (may_be_in_kernel(place) || slot->weigher.is_user_only) {
        tick.ticked = clock_ticked_time(0);
    }
    if (slot->weigher.is_user_only) {
        tick.cpu_us = own_cpu_us();
    }
    struct weight weight = weigh_tick(&slot->weigher, &tick);
    throttle_settle(&slot->throttle, weight.clocked_us * NS_PER_US);
    return weight;
}

static void take_sample(struct slot *slot, const siginfo_t *info, const ucontext_t *context)
{
    walk_prefetch(&slot->hints);
    uint64_t now_ns = clock_now();
    struct weight weight = weigh(slot, info, context, now_ns);
    /* Relaxed: the accounting allows for a signal's worth of lag. */
    atomic_store_explicit(&slot->clocked_us, weigher_settled_us(&slot->weigher),
                          memory_order_relaxed);
    uint64_t total_us = weight.sampled_us + weight.unsampled_us;
    /* Relaxed: a recording takes samples by their time, not by this. */
    uint32_t max_depth = atomic_load_explicit(&sampler.max_depth, memory_order_relaxed);
    if (total_us == 0 || max_depth == 0 || is_process_paused()) {
        return;
    }
    atomic_fetch_add_explicit(&sampler.weighed_us, total_us, memory_order_relaxed); /* a sum */
    if (!is_thread_paused()) {
        record(slot, &weight, now_ns, context, max_depth);
    }
}

static bool is_ours(const siginfo_t *info, uint64_t *ticket)
{
    if (info->si_code == SI_TIMER) {
        *ticket = (uintptr_t)info->si_value.sival_ptr;
        return (*ticket & TICKET_MARK_MASK) == TICKET_MARK;
    }
    if (info->si_code != POLL_IN || info->si_fd < 0 || info->si_fd >= MAX_FAST_DESCRIPTORS) {
        return false;
    }
    /* Relaxed: enter_slot checks it. An entry stays after its descriptor is closed. */
    *ticket = atomic_load_explicit(&sampler.fast_tickets[info->si_fd], memory_order_relaxed);
    return *ticket != 0;
}

static bool put_back(int number, siginfo_t *info, ucontext_t *context)
{
    int saved_errno = errno;
    bool is_queued =
        syscall(SYS_rt_tgsigqueueinfo, syscall(SYS_getpid), syscall(SYS_gettid), number, info) == 0;
    if (is_queued) {
        context->uc_sigmask.__val[0] |= signal_bit(number);
    }
    errno = saved_errno;
    return is_queued;
}

void handler_take_default_action(int number)
{
    if (number != SIGURG && number != SIGWINCH) {
        static const uint64_t default_action[4];
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
        syscall(SYS_tgkill, syscall(SYS_getpid), syscall(SYS_gettid), number);
    }
}

static void pass_to_host(int number, siginfo_t *info, void *context)
{
    /* Pairs with install_over in signal_setup.c. */
    const struct sigaction *action = atomic_load_explicit(&host_action, memory_order_acquire);
    if (action->sa_handler == SIG_IGN || info->si_errno == PASSED_ON_MARK) {
        return;
    }
    if (action->sa_handler == SIG_DFL) {
        handler_take_default_action(number);
        return;
    }
    if (number == RESERVED_SIGNAL) { /* a setuid in another thread is waiting for this */
        action->sa_sigaction(number, info, context);
        return;
    }
    if (host_action_holds && put_back(number, info, context)) {
        return;
    }
    info->si_errno = PASSED_ON_MARK; /* the host's handler may pass it back to us in turn */
    /* The host's handler may never return, so it must not run with everything blocked. */
    uint64_t mask = ((const ucontext_t *)context)->uc_sigmask.__val[0] | action->sa_mask.__val[0];
    if (!(action->sa_flags & SA_NODEFER)) {
        mask |= signal_bit(number);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    if (action->sa_flags & SA_SIGINFO) {
        action->sa_sigaction(number, info, context);
    } else {
        action->sa_handler(number);
    }
}

CPU_SIGNAL_HANDLER void handle_sampling_signal(int number, siginfo_t *info, void *context)
{
    uint64_t ticket;
    if (!is_ours(info, &ticket)) {
        pass_to_host(number, info, context);
        return;
    }
    int saved_errno = errno;
    struct slot *slot = enter_slot(
        ticket == COLD_TICKET ? cold_state_finish_at(context, host_action_holds != 0) : ticket);
    if (slot) {
        take_sample(slot, info, context);
        leave_slot(slot);
    }
    errno = saved_errno;
}
