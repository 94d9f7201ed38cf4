/* Turns the probes of one thread into waits. Needs the recorder's lock.
 *
 * How long a thread was off the CPU between two probes is known exactly: the elapsed time less its
 * CPU clock. The kernel also says how much of that it spent in a run queue. The rest is owed, and
 * goes to the stacks in which the thread is found blocked. So the totals are measured, and only the
 * stacks are sampled.
 *
 * Say that two probes are 10 ms apart, the CPU clock has moved by 3 ms and the run queue's by 1 ms.
 * Then 1 ms is a wait for a CPU, and 6 ms are owed. If the probes found the thread blocked in A and
 * then in B, each gets 3 ms. If both found it running, the 6 ms are carried to the next stack that
 * is found, and are reported without a stack once they have grown past 40 ms.
 *
 * A wait that lasts is reported in pieces that grow, so a stall is seen early and costs few
 * records. */
#ifndef PROF_WAITS_WAIT_TRACKER_H
#define PROF_WAITS_WAIT_TRACKER_H

#include "recording/thread.h"
#include "waits/stack_snapshot.h"
#include "waits/thread_probe.h"

struct wait_tracker {
    struct thread *thread;
    struct probe probe; /* the latest */

    /* As of that probe. */
    uint64_t process_paused_us;
    uint64_t thread_paused_us;
    bool is_paused;
    uint64_t sampled_ns; /* since then */

    /* Time off the CPU that has no stack yet, and time in a run queue that was not found in it.
     * Either is negative where the clocks were read a little apart. */
    int64_t owed_ns;
    int64_t queue_credit_ns;
    int64_t owed_at_once_ns; /* the most of it that arose between two probes */
    uint64_t unreported_queue_ns;
    uint64_t reported_until_ns;
    uint32_t running_probes; /* in a row */
    uint64_t block_count;
    bool has_block_count;
    bool has_run;

    /* The wait that it is in, while probe.activity is ACTIVITY_BLOCKED. */
    uint64_t age_ns;
    uint64_t unreported_ns;
    uint64_t unreported_until_ns;
    uint64_t piece_ns; /* the next piece is due at this length */

    struct stack_snapshot blocked_at;
    uint32_t walked_depth; /* the limit on the walk that found that stack */
    struct stack_snapshot sampled_at;
    bool was_last_seen_blocked;

    /* For the schedule. */
    size_t index;
    uint64_t name_due_ns;
};

void tracker_begin(struct wait_tracker *tracker, struct thread *thread, uint64_t now_ns);
void tracker_release(struct wait_tracker *tracker);

/* `blocked` may be NULL unless the probe found a new wait. A wait that lasts is reported in pieces
 * that grow up to `longest_piece_ns`. */
void tracker_account(struct wait_tracker *tracker, const struct probe *probe,
                     const struct blocked_thread *blocked, uint64_t longest_piece_ns);

/* Reports all the time up to the latest probe. */
void tracker_settle(struct wait_tracker *tracker);

uint64_t tracker_reported_until_ns(const struct wait_tracker *tracker);

/* `stack` is NULL for CPU time that has none. */
void tracker_note_cpu(struct wait_tracker *tracker, uint64_t cpu_ns, const struct log_stack *stack,
                      const struct log_context *context);

void tracker_forget_hidden_modules(struct wait_tracker *tracker);

#endif
