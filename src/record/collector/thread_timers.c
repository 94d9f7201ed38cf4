#include "collector/thread_timers.h"

#include "base/gvisor.h"
#include "base/own_thread.h"
#include "process/proc_files.h"
#include "sampler/handler.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

static struct timers_state *const timers = &collector.run.timers;

void thread_stop_tick_timer(struct thread *thread)
{
    if (thread->timer >= 0) {
        timer_stop(thread->slot, thread->timer);
        thread->timer = -1;
        timers->count--;
        timers->quota.used -= timers->quota.used > 0;
    }
}

static void note_missed(struct thread *thread)
{
    timers->missed += !thread->was_missed;
    thread->was_missed = true;
}

static void stop_fast_clock(struct thread *thread)
{
    if (thread->fast_fd >= 0) {
        assert(is_on_collector);
        fast_clock_stop(thread->slot, thread->fast_fd);
        thread->fast_fd = -1;
    }
}

void thread_stop_timer(struct thread *thread)
{
    stop_fast_clock(thread);
    thread_stop_tick_timer(thread);
}

void thread_set_rate(struct thread *thread, uint32_t hz)
{
    thread_stop_timer(thread);
    thread->hz = hz;
    thread->has_tried_fast_clock = false;
    if (hz) {
        thread->cpu_at_start_us = clock_read(clock_of_thread((pid_t)thread->log.tid)) / NS_PER_US;
        thread->written_off_us = 0;
        atomic_store_explicit(&thread->slot->clocked_us, 0, memory_order_relaxed); /* no ticket */
        thread->timer =
            quota_spare_timers(&timers->quota) > 0 ? timer_start(thread->slot, hz) : -EAGAIN;
        timers->count += thread->timer >= 0;
        timers->quota.used += thread->timer >= 0;
        if (thread->timer == -EAGAIN) {
            note_missed(thread);
        }
    }
}

int64_t thread_unweighed_us(const struct thread *thread)
{
    uint64_t cpu_us = clock_read(clock_of_thread((pid_t)thread->log.tid)) / NS_PER_US;
    /* Relaxed: see weigh in the handler. */
    uint64_t clocked_us = atomic_load_explicit(&thread->slot->clocked_us, memory_order_relaxed);
    return (int64_t)(cpu_us - thread->cpu_at_start_us - clocked_us - thread->written_off_us);
}

void thread_restart_timer(struct thread *thread, enum loss_reason reason)
{
    int64_t unweighed_us = thread->hz ? thread_unweighed_us(thread) : 0;
    if (unweighed_us > 0) {
        thread->uncovered_us += (uint64_t)unweighed_us;
        thread->uncovered_reason = reason;
    }
    thread_set_rate(thread, thread->hz);
}

void thread_give_up_timer(struct thread *thread)
{
    if (thread->timer >= 0) {
        thread_stop_timer(thread);
        note_missed(thread);
    }
}

/* Every thread of the machine with a timer would not come near an ordinary limit. */
static bool is_ample(uint64_t limit)
{
    if (limit == timers->quota.limit && clock_now() < timers->ample_until_ns) {
        return true;
    }
    struct sysinfo machine;
    bool has_room =
        sysinfo(&machine) == 0 && limit - hosts_reserve(limit) > UINT64_C(2) * machine.procs;
    timers->ample_until_ns = has_room ? clock_now() + NS_PER_SECOND : 0;
    return has_room;
}

void timers_read_quota(bool must_be_exact)
{
    struct signal_quota *quota = &timers->quota;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    if (!is_gvisor()) { /* which reports 0, and has no limit */
        getrlimit(RLIMIT_SIGPENDING, &limit);
    }
    uint64_t most = limit.rlim_cur < INT32_MAX ? limit.rlim_cur : INT32_MAX;
    bool needs_no_count = is_ample(most) && !must_be_exact;
    quota->limit = most;
    if (needs_no_count || !proc_read_thread_status(getpid(), "SigQ:", 10, &quota->used)) {
        quota->used = timers->count;
    }
}

bool timers_allow_fast_clock(uint32_t hz)
{
    return sampling_signal() != RESERVED_SIGNAL ||
           quota_allows_queueing(&timers->quota, (uint64_t)hz * own_threads_core_count());
}

int thread_add_fast_clock(struct thread *thread)
{
    if (thread->has_tried_fast_clock || thread->timer < 0 || !is_above_tick_rate(thread->hz)) {
        return 0;
    }
    thread->has_tried_fast_clock = true;
    if (!timers_allow_fast_clock(thread->hz)) {
        return -EDQUOT;
    }
    if (!own_table_is_private()) {
        return -EMFILE; /* the numbers would be the host's */
    }
    thread->fast_fd = fast_clock_start(thread->slot, US_PER_SECOND / thread->hz);
    return thread->fast_fd < 0 ? thread->fast_fd : 0;
}

static void set_pace(struct thread *thread, struct pace pace)
{
    int64_t unweighed_us = thread_unweighed_us(thread);
    uint64_t cpu_us = clock_read(clock_of_thread((pid_t)thread->log.tid)) / NS_PER_US;
    if (thread->timer < 0 || cpu_us < thread->cpu_at_start_us) {
        return; /* it has ended */
    }
    /* Less is left to the process's balance, or each short thread would need an audit. */
    if (unweighed_us > (int64_t)(tick_ns() / NS_PER_US)) {
        thread->uncovered_us += (uint64_t)unweighed_us;
        thread->uncovered_reason = LOSS_NOT_COVERED;
    }
    thread->written_off_us = 0;
    timer_set_pace(thread->slot, pace, cpu_us, cpu_us - thread->cpu_at_start_us);
}

void thread_begin_pacing(struct thread *thread, struct pace pace)
{
    set_pace(thread, pace);
    thread->fast_fd = fast_clock_start(thread->slot, pace.first_us);
    if (thread->fast_fd < 0) {
        set_pace(thread, (struct pace){0});
    }
    thread->has_tried_fast_clock = true;
}

void thread_end_pacing(struct thread *thread)
{
    stop_fast_clock(thread);
    set_pace(thread, (struct pace){0});
    thread->has_tried_fast_clock = false;
}
