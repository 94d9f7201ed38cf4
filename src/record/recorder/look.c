#include "recorder/look.h"

#include "base/clock.h"
#include "process/mutex_wait.h"
#include "sampler/pause.h"

/* A thread that was off the CPU for less than this part of the time is taken to be running. */
enum { NEGLIGIBLE_PART = 64 };

static bool has_run_all_along(const struct look *before, const struct look *look)
{
    uint64_t elapsed_ns = look->time_ns - before->time_ns;
    return look->cpu_ns - before->cpu_ns >= elapsed_ns - elapsed_ns / NEGLIGIBLE_PART;
}

static void read_pause_state(struct look *look)
{
    if (!look->thread_pointer) {
        look->thread_pointer = thread_pointer_of(look->tid);
    }
    uint64_t state;
    if (thread_local_read(look->thread_pointer, thread_pause_state(), &state, sizeof state)) {
        look->thread_pause_state = state;
    }
}

bool look_at_clocks(struct look *look, uint64_t now_ns)
{
    struct look before = *look;
    struct timespec cpu;
    if (clock_gettime(clock_of_thread(look->tid), &cpu) != 0) {
        return false;
    }
    uint64_t cpu_ns = ns_of_timespec(cpu);
    if (cpu_ns < before.cpu_ns) {
        return false; /* this is a newer thread, with the same id */
    }
    look->time_ns = now_ns;
    look->cpu_ns = cpu_ns;
    if (cpu_ns == before.cpu_ns) {
        return true;
    }
    look->activity = ACTIVITY_UNKNOWN;
    look->mutex = 0;
    look->holder_tid = 0;
    read_pause_state(look);
    uint64_t queued_ns;
    if (look->has_queued_ns && !has_run_all_along(&before, look) &&
        thread_queued_ns(look->tid, &queued_ns) && queued_ns > look->queued_ns) {
        look->queued_ns = queued_ns;
    }
    return true;
}

static void find_activity(struct look *look, struct blocked_thread *blocked, uint32_t max_depth)
{
    *blocked = (struct blocked_thread){
        .tid = look->tid, .thread_pointer = look->thread_pointer, .cpu_ns = look->cpu_ns};
    look->activity = thread_activity(look->tid, &blocked->entry);
    if (look->activity != ACTIVITY_BLOCKED) {
        return;
    }
    if (blocked_thread_capture(blocked, max_depth)) {
        look->mutex = blocked->mutex;
    } else {
        look->activity = ACTIVITY_UNKNOWN;
    }
}

bool look_closely(struct look *look, struct blocked_thread *blocked, uint32_t max_depth)
{
    struct look before = *look;
    if (!look_at_clocks(look, clock_now())) {
        return false;
    }
    if (look->activity == ACTIVITY_UNKNOWN && has_run_all_along(&before, look)) {
        look->activity = ACTIVITY_RUNNING;
    } else if (look->activity == ACTIVITY_UNKNOWN || look->activity == ACTIVITY_RUNNING) {
        find_activity(look, blocked, max_depth);
    }
    /* A thread that never runs is spared this. */
    if (!look->has_queued_ns &&
        (look->cpu_ns != before.cpu_ns || look->activity == ACTIVITY_RUNNING)) {
        look->has_queued_ns = thread_queued_ns(look->tid, &look->queued_ns);
    }
    if (look->mutex) {
        look->holder_tid = mutex_holder(look->mutex);
    }
    return true;
}
