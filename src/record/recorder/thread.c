#include "recorder/thread.h"

#include "base/memory.h"
#include "base/number_map.h"
#include "base/own_fd.h"
#include "process/proc_files.h"
#include "process/syscall_files.h"
#include "recorder/wall.h"
#include "sampler/timers.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

static struct {
    struct thread *living;
    struct thread *ended;
    size_t living_count;
    struct number_map by_tid;
    uint64_t timer_count;
    struct signal_quota quota;
    uint64_t missed_count;
    uint64_t missed_and_ended_count;
} threads;

static uint64_t last_serial;

struct thread *threads_first(void)
{
    return threads.living;
}

size_t threads_count(void)
{
    return threads.living_count;
}

struct thread *thread_find(pid_t tid)
{
    return (struct thread *)(uintptr_t)number_map_get(&threads.by_tid, (uint64_t)tid);
}

struct thread *thread_add(pid_t tid)
{
    struct thread *thread = memory_alloc(sizeof *thread);
    struct slot *slot = thread ? slot_acquire(tid, thread) : NULL;
    if (!slot || !number_map_put(&threads.by_tid, (uint64_t)tid, (uintptr_t)thread)) {
        if (slot) {
            slot_release(slot);
        }
        memory_free(thread, sizeof *thread);
        return NULL;
    }
    *thread = (struct thread){
        .next = threads.living,
        .log = {.serial = ++last_serial, .tid = (uint32_t)tid},
        .slot = slot,
        .timer = -1,
        .fast_fd = -1,
        .uncovered_reason = LOSS_NOT_COVERED,
        .event_number = 1,
        .wait_number = 1,
    };
    if (threads.living) {
        threads.living->previous = thread;
    }
    threads.living = thread;
    threads.living_count++;
    wall_watch(thread);
    return thread;
}

struct thread *thread_of_caller(void)
{
    pid_t tid = (pid_t)syscall(SYS_gettid);
    struct thread *thread = thread_find(tid);
    if (thread && thread->timer >= 0 && !timer_has_thread(thread->timer)) {
        thread_end(thread); /* an earlier thread with the same id */
    }
    return thread && !thread->has_ended ? thread : thread_add(tid);
}

static void stop_tick_timer(struct thread *thread)
{
    if (thread->timer >= 0) {
        timer_stop(thread->slot, thread->timer);
        thread->timer = -1;
        threads.timer_count--;
        threads.quota.used -= threads.quota.used > 0;
    }
}

static void note_missed(struct thread *thread)
{
    threads.missed_count += !thread->was_missed;
    thread->was_missed = true;
}

void thread_stop_timer(struct thread *thread)
{
    if (thread->fast_fd >= 0) {
        fast_clock_stop(thread->slot, thread->fast_fd);
        thread->fast_fd = -1;
    }
    stop_tick_timer(thread);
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
            quota_spare_timers(&threads.quota) > 0 ? timer_start(thread->slot, hz) : -EAGAIN;
        threads.timer_count += thread->timer >= 0;
        threads.quota.used += thread->timer >= 0;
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
    struct sysinfo machine;
    return sysinfo(&machine) == 0 && limit - hosts_reserve(limit) > UINT64_C(2) * machine.procs;
}

void threads_read_quota(bool must_be_exact)
{
    struct signal_quota *quota = &threads.quota;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_SIGPENDING, &limit);
    quota->limit = limit.rlim_cur < INT32_MAX ? limit.rlim_cur : INT32_MAX;
    if ((!must_be_exact && is_ample(quota->limit)) ||
        !proc_read_thread_status(getpid(), "SigQ:", 10, &quota->used)) {
        quota->used = threads.timer_count;
    }
}

const struct signal_quota *threads_quota(void)
{
    return &threads.quota;
}

uint64_t threads_missed(void)
{
    return threads.missed_count;
}

uint64_t threads_missed_and_ended(void)
{
    return threads.missed_and_ended_count;
}

int thread_add_fast_clock(struct thread *thread, bool may_queue)
{
    if (thread->has_tried_fast_clock || thread->timer < 0 || !is_above_tick_rate(thread->hz)) {
        return 0;
    }
    thread->has_tried_fast_clock = true;
    if (!may_queue) {
        return -EDQUOT;
    }
    if (!own_table_is_private()) {
        return -EMFILE; /* the numbers would be the host's */
    }
    thread->fast_fd = fast_clock_start(thread->slot, thread->hz);
    return thread->fast_fd < 0 ? thread->fast_fd : 0;
}

void thread_end(struct thread *thread)
{
    wall_thread_ends(thread);
    stop_tick_timer(thread);
    thread->has_ended = true;
    threads.missed_and_ended_count += thread->was_missed;
    *(thread->previous ? &thread->previous->next : &threads.living) = thread->next;
    if (thread->next) {
        thread->next->previous = thread->previous;
    }
    threads.living_count--;
    thread->next = threads.ended;
    threads.ended = thread;
}

struct thread *threads_take_ended(void)
{
    struct thread *ended = threads.ended;
    threads.ended = NULL;
    return ended;
}

void thread_free(struct thread *thread)
{
    thread_stop_timer(thread);
    if (thread_find((pid_t)thread->log.tid) == thread) {
        syscall_file_close((pid_t)thread->log.tid);
        number_map_remove(&threads.by_tid, thread->log.tid);
    }
    slot_release(thread->slot);
    memory_free(thread, sizeof *thread);
    if (threads.by_tid.count == 0) {
        number_map_clear(&threads.by_tid);
    }
}

void threads_reset_after_fork(void)
{
    memset(&threads, 0, sizeof threads);
}
