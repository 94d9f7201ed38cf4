/* One probe of a thread from outside. It needs no lock, and touches nothing that the lock guards.
 */
#ifndef PROF_WAITS_THREAD_PROBE_H
#define PROF_WAITS_THREAD_PROBE_H

#include "stacks/blocked_thread.h"

/* A probe starts as a copy of the one before, and reads only what can have changed. */
struct probe {
    pid_t tid;
    uintptr_t thread_pointer; /* 0 until it is found */
    uint64_t time_ns;
    uint64_t cpu_ns;
    uint64_t thread_pause_state;
    uint64_t queued_ns;
    bool has_queued_ns;
    enum thread_activity activity;
    uintptr_t mutex; /* that it is blocked on, or 0 */
    uint32_t holder_tid;
    bool is_on_disk;
};

/* Reads the clocks only, so any thread may do it. A thread that has run since the last probe has
 * ACTIVITY_UNKNOWN. Returns false, changing nothing, if the thread is gone. */
bool probe_clocks(struct probe *probe, uint64_t now_ns);

/* For the collector. It also finds what the thread does, and fills in `blocked` if that is a new
 * wait. */
bool probe_activity(struct probe *probe, struct blocked_thread *blocked, uint32_t max_depth);

#endif
