/* Turns the looks at one thread into waits. Everything here needs the recorder's lock.
 *
 * How long a thread was off the CPU is known exactly: the elapsed time less its CPU clock. The
 * kernel also says how much of that it spent in a run queue. The rest is owed, and goes to the
 * stacks in which the thread is found blocked. So the totals are measured, and only the places are
 * sampled. */
#ifndef PROF_RECORDER_WATCH_H
#define PROF_RECORDER_WATCH_H

#include "recorder/look.h"
#include "recorder/place.h"
#include "recorder/thread.h"

struct watch {
    struct thread *thread;
    struct look look; /* the latest */

    /* As of that look. */
    uint64_t process_paused_us;
    uint64_t thread_paused_us;
    bool is_paused;
    uint64_t sampled_ns; /* since then */

    /* Time off the CPU that has no place yet, and time in a run queue that was not found in it.
     * Either is negative where the clocks were read a little apart. */
    int64_t owed_ns;
    int64_t queue_credit_ns;
    int64_t owed_at_once_ns; /* the most of it that arose between two looks */
    uint64_t unreported_queue_ns;
    uint64_t reported_until_ns;
    uint32_t running_looks; /* in a row */
    uint64_t block_count;
    bool has_block_count;
    bool has_run;

    /* The wait that it is in, while look.activity is ACTIVITY_BLOCKED. */
    uint64_t age_ns;
    uint64_t unreported_ns;
    uint64_t unreported_until_ns;
    uint64_t piece_ns; /* the next piece is due at this length */

    struct place blocked_at;
    uint32_t walked_depth; /* the limit on the walk that found that place */
    struct place sampled_at;
    bool was_last_seen_blocked;

    /* For the schedule. */
    size_t index;
    uint64_t name_due_ns;
};

void watch_begin(struct watch *watch, struct thread *thread, uint64_t now_ns);
void watch_release(struct watch *watch);

/* `blocked` may be NULL unless the look found a new wait. A wait that lasts is reported in pieces
 * that grow up to `longest_piece_ns`. */
void watch_account(struct watch *watch, const struct look *look,
                   const struct blocked_thread *blocked, uint64_t longest_piece_ns);

/* Reports all the time up to the latest look. */
void watch_settle(struct watch *watch);

uint64_t watch_reported_until_ns(const struct watch *watch);

/* `stack` is NULL for CPU time that has none. */
void watch_note_cpu(struct watch *watch, uint64_t cpu_ns, const struct log_stack *stack,
                    const struct log_context *context);

void watch_forget_hidden_modules(struct watch *watch);

#endif
