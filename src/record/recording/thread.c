#include "recording/thread.h"

#include "base/memory.h"
#include "process/thread_files.h"

struct thread *thread_find(pid_t tid)
{
    return (struct thread *)(uintptr_t)number_map_get(&recorder.threads_by_tid, (uint64_t)tid);
}

struct thread *thread_add(pid_t tid)
{
    struct thread *thread = memory_alloc(sizeof *thread);
    struct slot *slot = thread ? slot_acquire(tid, thread) : NULL;
    if (!slot || !number_map_put(&recorder.threads_by_tid, (uint64_t)tid, (uintptr_t)thread)) {
        if (slot) {
            slot_release(slot);
        }
        memory_free(thread, sizeof *thread);
        return NULL;
    }
    *thread = (struct thread){
        .next = recorder.living_threads,
        .log = {.serial = ++recorder.last_serial, .tid = (uint32_t)tid},
        .slot = slot,
        .timer = -1,
        .fast_fd = -1,
        .uncovered_reason = LOSS_NOT_COVERED,
        .event_number = 1,
        .wait_number = 1,
    };
    if (recorder.living_threads) {
        recorder.living_threads->previous = thread;
    }
    recorder.living_threads = thread;
    recorder.living_count++;
    return thread;
}

void thread_end(struct thread *thread)
{
    assert(!thread->has_ended && !thread->tracker && thread->timer < 0);
    thread->has_ended = true;
    *(thread->previous ? &thread->previous->next : &recorder.living_threads) = thread->next;
    if (thread->next) {
        thread->next->previous = thread->previous;
    }
    recorder.living_count--;
    thread->next = recorder.ended_threads;
    recorder.ended_threads = thread;
}

struct thread *threads_take_ended(void)
{
    struct thread *ended = recorder.ended_threads;
    recorder.ended_threads = NULL;
    return ended;
}

void thread_free(struct thread *thread)
{
    assert(thread->has_ended && thread->fast_fd < 0);
    if (thread_find((pid_t)thread->log.tid) == thread) {
        thread_files_close((pid_t)thread->log.tid);
        number_map_remove(&recorder.threads_by_tid, thread->log.tid);
    }
    slot_release(thread->slot);
    memory_free(thread, sizeof *thread);
    if (recorder.threads_by_tid.count == 0) {
        number_map_clear(&recorder.threads_by_tid);
    }
}
