#include "recorder/thread.h"

#include "base/memory.h"
#include "base/number_map.h"
#include "base/own_fd.h"
#include "process/syscall_files.h"
#include "recorder/wall.h"
#include "sampler/timers.h"

#include <errno.h>
#include <string.h>

static struct {
    struct thread *living;
    struct thread *ended;
    size_t living_count;
    struct number_map by_tid;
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
    }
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
        thread->timer = timer_start(thread->slot, hz);
    }
}

int thread_add_fast_clock(struct thread *thread)
{
    if (thread->has_tried_fast_clock || thread->timer < 0 || !is_above_tick_rate(thread->hz)) {
        return 0;
    }
    thread->has_tried_fast_clock = true;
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
