#include "waits/thread_probe.h"

#include "base/clock.h"
#include "process/mutex_wait.h"
#include "sampler/pause.h"

/* A thread that was off the CPU for less than this part of the time is taken to be running. */
enum { NEGLIGIBLE_PART = 64 };

static bool has_run_all_along(const struct probe *before, const struct probe *probe)
{
    uint64_t elapsed_ns = probe->time_ns - before->time_ns;
    return probe->cpu_ns - before->cpu_ns >= elapsed_ns - elapsed_ns / NEGLIGIBLE_PART;
}

static void read_pause_state(struct probe *probe)
{
    if (!probe->thread_pointer) {
        probe->thread_pointer = thread_pointer_of(probe->tid);
    }
    uint64_t state;
    if (thread_local_read(probe->thread_pointer, thread_pause_state(), &state, sizeof state)) {
        probe->thread_pause_state = state;
    }
}

bool probe_clocks(struct probe *probe, uint64_t now_ns)
{
    struct probe before = *probe;
    struct timespec cpu;
    if (clock_gettime(clock_of_thread(probe->tid), &cpu) != 0) {
        return false;
    }
    uint64_t cpu_ns = ns_of_timespec(cpu);
    if (cpu_ns < before.cpu_ns) {
        return false; /* this is a newer thread, with the same id */
    }
    probe->time_ns = now_ns;
    probe->cpu_ns = cpu_ns;
    if (cpu_ns == before.cpu_ns) {
        return true;
    }
    probe->activity = ACTIVITY_UNKNOWN;
    probe->mutex = 0;
    probe->holder_tid = 0;
    probe->is_on_disk = false;
    read_pause_state(probe);
    uint64_t queued_ns;
    if (probe->has_queued_ns && !has_run_all_along(&before, probe) &&
        thread_queued_ns(probe->tid, &queued_ns) && queued_ns > probe->queued_ns) {
        probe->queued_ns = queued_ns;
    }
    return true;
}

static void find_activity(struct probe *probe, struct blocked_thread *blocked, uint32_t max_depth)
{
    *blocked = (struct blocked_thread){
        .tid = probe->tid, .thread_pointer = probe->thread_pointer, .cpu_ns = probe->cpu_ns};
    probe->activity = thread_activity(probe->tid, &blocked->entry);
    if (probe->activity != ACTIVITY_BLOCKED) {
        return;
    }
    enum blockage blockage = thread_blockage(probe->tid, &blocked->entry);
    if (blockage == BLOCKAGE_OVER) { /* it woke meanwhile, and what held it cannot be known */
        probe->activity = ACTIVITY_RUNNING;
    } else if (blocked_thread_capture(blocked, max_depth)) {
        probe->mutex = blocked->mutex;
        probe->is_on_disk = blockage == BLOCKAGE_DISK;
    } else {
        probe->activity = ACTIVITY_UNKNOWN;
    }
}

bool probe_activity(struct probe *probe, struct blocked_thread *blocked, uint32_t max_depth)
{
    struct probe before = *probe;
    if (!probe_clocks(probe, clock_now())) {
        return false;
    }
    if (probe->activity == ACTIVITY_UNKNOWN && has_run_all_along(&before, probe)) {
        probe->activity = ACTIVITY_RUNNING;
    } else if (probe->activity == ACTIVITY_UNKNOWN || probe->activity == ACTIVITY_RUNNING) {
        find_activity(probe, blocked, max_depth);
    }
    /* A thread that never runs is spared this. */
    if (!probe->has_queued_ns &&
        (probe->cpu_ns != before.cpu_ns || probe->activity == ACTIVITY_RUNNING)) {
        probe->has_queued_ns = thread_queued_ns(probe->tid, &probe->queued_ns);
    }
    if (probe->mutex) {
        probe->holder_tid = mutex_holder(probe->mutex);
    }
    return true;
}
