#include "sampler/timers.h"

#include "base/failure.h"
#include "base/gvisor.h"
#include "base/hash.h"
#include "sampler/signal_setup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
    USUAL_HZ = 250,
    DISTANT_SECONDS = 3600,
    SPARE_DESCRIPTORS = 64, /* perf events must leave some for reading modules and /proc */
};

/* Rates within a twentieth of the tick's count as the same. */
bool is_above_tick_rate(uint32_t hz)
{
    return (uint64_t)hz * tick_ns() > NS_PER_SECOND + NS_PER_SECOND / 20;
}

static bool is_below_tick_rate(uint32_t hz)
{
    return (uint64_t)hz * tick_ns() < NS_PER_SECOND - NS_PER_SECOND / 20;
}

uint32_t default_rate(void)
{
    return is_above_tick_rate(USUAL_HZ) ? (uint32_t)(NS_PER_SECOND / tick_ns()) : USUAL_HZ;
}

/* Timers are made by system calls, since older glibc's wrappers allocate. */
static int create_timer(pid_t tid, uint64_t ticket)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = sampling_signal(),
        .sigev_value.sival_ptr = (void *)(uintptr_t)ticket,
    };
    event._sigev_un._tid = tid;
    int timer;
    bool is_user_only = timer_safety() == TIMERS_SAFE_IN_USER_CODE;
    clockid_t clock = thread_clock_id(tid, is_user_only ? THREAD_USER_TIME : THREAD_CPU_TIME);
    return syscall(SYS_timer_create, clock, &event, &timer) == 0 ? timer : -errno;
}

int timers_probe(void)
{
    int timer = create_timer((pid_t)syscall(SYS_gettid), 0);
    if (timer < 0) {
        return failure(-timer, "CPU timers cannot be made (timer_create: %s); %s",
                       errno_text(-timer),
                       timer == -EAGAIN ? "raise the limit on pending signals, ulimit -i"
                                        : "allow that system call");
    }
    struct itimerspec distant = {.it_value.tv_sec = DISTANT_SECONDS};
    int error = syscall(SYS_timer_settime, timer, 0, &distant, NULL) == 0 ? 0 : errno;
    syscall(SYS_timer_delete, timer);
    if (error) {
        return failure(error,
                       "CPU timers cannot be set (timer_settime: %s); allow that system call",
                       errno_text(error));
    }
    return 0;
}

static uint32_t interval_for(uint32_t hz)
{
    /* gVisor polls a timer as often as it could expire, even while its thread sleeps. */
    uint32_t shortest_us = is_gvisor() ? tick_ns() / NS_PER_US : 1;
    return is_below_tick_rate(hz) ? US_PER_SECOND / hz : shortest_us;
}

int timer_start_bare(pid_t tid, uint32_t hz, uint64_t ticket, uint64_t delay_ns)
{
    int timer = create_timer(tid, ticket);
    if (timer < 0) {
        return timer;
    }
    /* The first signal comes on a random tick of the period, so that short work gets its share. */
    uint64_t interval_ns = interval_for(hz) * NS_PER_US;
    uint64_t skipped_ticks = hash_number(clock_now()) % interval_ns / tick_ns();
    struct itimerspec times = {
        .it_value = timespec_of_ns(delay_ns + skipped_ticks * tick_ns()),
        .it_interval = timespec_of_ns(interval_ns),
    };
    if (syscall(SYS_timer_settime, timer, 0, &times, NULL) != 0) {
        int error = errno;
        syscall(SYS_timer_delete, timer);
        return -error;
    }
    return timer;
}

int timer_start(struct slot *slot, uint32_t hz)
{
    uint32_t tick_us = tick_ns() / NS_PER_US;
    uint32_t interval_us = interval_for(hz);
    slot->weigher = (struct weigher){.tick_us = tick_us, .interval_us = interval_us};
    if (timer_safety() == TIMERS_SAFE_IN_USER_CODE) {
        slot->weigher.is_user_only = true;
        slot->weigher.cpu_us = clock_read(clock_of_thread(slot->tid)) / NS_PER_US;
        slot->weigher.ticked = clock_ticked_time(slot->tid);
    }
    slot->throttle = (struct throttle){0};
    int timer =
        timer_start_bare(slot->tid, hz, slot_issue_ticket(slot), is_gvisor() ? tick_ns() : 1);
    if (timer < 0) {
        slot_revoke_ticket(slot);
    }
    return timer;
}

void timer_stop(struct slot *slot, int timer)
{
    syscall(SYS_timer_delete, timer);
    slot_revoke_ticket(slot);
}

void timer_set_pace(struct slot *slot, struct pace pace, uint64_t cpu_us, uint64_t timed_us)
{
    uint64_t ticket = slot->ticket;
    slot_revoke_ticket(slot);
    weigher_set_pace(&slot->weigher, pace, cpu_us, timed_us);
    atomic_store_explicit(&slot->clocked_us, timed_us, memory_order_relaxed); /* no ticket */
    atomic_store(&slot->ticket, ticket); /* pairs with enter_slot in the handler */
}

bool timer_has_thread(int timer)
{
    struct itimerspec times;
    return syscall(SYS_timer_gettime, timer, &times) != 0 || ns_of_timespec(times.it_value) != 0;
}

static bool is_scarce(long descriptor)
{
    struct rlimit limit;
    return descriptor >= MAX_FAST_DESCRIPTORS || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
           (rlim_t)descriptor + SPARE_DESCRIPTORS > limit.rlim_cur;
}

/* Signals from kernel code would make blocking calls fail with EINTR, and need privilege. */
static long open_perf_event(pid_t tid, uint32_t period_us)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_us * NS_PER_US,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int fast_clocks_hold(void)
{
    long opened = open_perf_event(0, US_PER_SECOND);
    return opened < 0 ? -errno : (int)opened;
}

int fast_clock_start(struct slot *slot, uint32_t period_us)
{
    long opened = open_perf_event(slot->tid, period_us);
    if (opened < 0) {
        return -errno;
    }
    int descriptor = (int)opened;
    if (is_scarce(descriptor)) {
        syscall(SYS_close, descriptor);
        return -EMFILE;
    }
    /* Relaxed: the system calls below come before any signal. */
    atomic_store_explicit(&sampler.fast_tickets[descriptor], slot->ticket, memory_order_relaxed);
    atomic_store_explicit(&slot->fast_period_us, period_us, memory_order_relaxed);
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = slot->tid};
    if (fcntl(descriptor, F_SETSIG, sampling_signal()) != 0 ||
        fcntl(descriptor, F_SETOWN_EX, &owner) != 0 || fcntl(descriptor, F_SETFL, O_ASYNC) != 0 ||
        syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ENABLE, 0) != 0) {
        int error = errno;
        fast_clock_stop(slot, descriptor);
        return -error;
    }
    return descriptor;
}

void fast_clock_set_period(struct slot *slot, int descriptor, uint32_t period_us)
{
    uint64_t period_ns = period_us * NS_PER_US;
    if (syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_PERIOD, &period_ns) == 0) {
        atomic_store_explicit(&slot->fast_period_us, period_us,
                              memory_order_relaxed); /* see weigh */
    }
}

void fast_clock_stop(struct slot *slot, int descriptor)
{
    syscall(SYS_close, descriptor);
    atomic_store_explicit(&slot->fast_period_us, 0, memory_order_relaxed); /* see weigh */
}
