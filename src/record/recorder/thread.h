/* The host's threads as the recorder knows them. Everything here needs the recorder's lock. */
#ifndef PROF_RECORDER_THREAD_H
#define PROF_RECORDER_THREAD_H

#include "format/log_event.h"
#include "sampler/signal_quota.h"
#include "sampler/slot.h"

struct thread {
    struct thread *next;
    struct thread *previous;
    struct log_thread log;
    struct slot *slot;
    struct watch *watch; /* NULL unless a wall-clock recording covers it */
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

    /* For the books. */
    uint64_t cpu_at_start_us; /* of its timer */
    uint64_t written_off_us;  /* reported as unsampled since then, before the handler knew of it */
    uint64_t uncovered_us;    /* spent before its timer began, and not reported yet */
    enum loss_reason uncovered_reason;
};

/* The threads that have not ended. */
struct thread *threads_first(void);
size_t threads_count(void);

/* May give one that has ended. */
struct thread *thread_find(pid_t tid);

/* Returns NULL if there is no room. */
struct thread *thread_add(pid_t tid);

/* The calling thread, added if need be; or NULL. */
struct thread *thread_of_caller(void);

/* Restarts the timer at another rate. Only the collector may do so for a thread with a perf event.
 */
void thread_set_rate(struct thread *thread, uint32_t hz);

/* Stops the timer, though the thread should still be sampled. */
void thread_stop_timer(struct thread *thread);

/* The CPU time since its timer began that no signal or report has accounted for. */
int64_t thread_unweighed_us(const struct thread *thread);

/* These are for the collector. */
void thread_restart_timer(struct thread *thread, enum loss_reason reason);
void thread_give_up_timer(struct thread *thread);
int thread_add_fast_clock(struct thread *thread, bool may_queue); /* 0 or a negative errno */
void threads_read_quota(bool must_be_exact);

const struct signal_quota *threads_quota(void);

/* How many threads have been refused a timer. */
uint64_t threads_missed(void);
uint64_t threads_missed_and_ended(void);

/* The thread stays valid until the collector has emptied its ring. */
void thread_end(struct thread *thread);

/* For the collector: the threads that have ended so far, linked by `next`, for it to free. */
struct thread *threads_take_ended(void);
void thread_free(struct thread *thread);

void threads_reset_after_fork(void);

#endif
