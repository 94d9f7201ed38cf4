/* The host's threads as the recorder knows them. Everything here needs the recorder's lock. */
#ifndef PROF_RECORDING_THREAD_H
#define PROF_RECORDING_THREAD_H

#include "format/log_event.h"
#include "recording/state.h"
#include "sampler/slot.h"

struct thread {
    struct thread *next;
    struct thread *previous;
    struct log_thread log;
    struct slot *slot;
    struct wait_tracker *tracker; /* NULL unless a wall-clock recording covers it */
    bool has_ended;
    bool is_listed; /* by the scan that is under way */

    uint32_t hz; /* the rate that it should be sampled at; 0: none */
    int timer;   /* negative: none */
    int fast_fd; /* negative: none. In the collector's table, so only it may change this. */
    bool has_tried_fast_clock;
    bool was_missed; /* it has been refused a timer */

    /* The number of its next event, among samples and losses, and among waits. */
    uint64_t event_number;
    uint64_t wait_number;

    /* For the accounting. */
    uint64_t cpu_at_start_us; /* of its timer */
    uint64_t written_off_us;  /* reported as unsampled since then, before the handler knew of it */
    uint64_t uncovered_us;    /* spent before its timer began, and not reported yet */
    enum loss_reason uncovered_reason;
};

/* The threads that have not ended. */
static inline struct thread *threads_first(void)
{
    return recorder.living_threads;
}

static inline size_t threads_count(void)
{
    return recorder.living_count;
}

/* May give one that has ended. */
struct thread *thread_find(pid_t tid);

/* Returns NULL if there is no room. */
struct thread *thread_add(pid_t tid);

/* The thread stays valid until the collector has emptied its ring. */
void thread_end(struct thread *thread);

/* For the collector: the threads that have ended so far, linked by `next`, for it to free. */
struct thread *threads_take_ended(void);
void thread_free(struct thread *thread);

#endif
