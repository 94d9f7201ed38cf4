/* Follows what each thread of a wall-clock log is doing, and since when. `prof top` shows the
 * present, and `prof report --stalls` the states that lasted. */
#ifndef PROF_LIVE_TRACKER_H
#define PROF_LIVE_TRACKER_H

#include "live/loop.h"

enum state_kind {
    STATE_NONE,
    STATE_RUNNING,
    STATE_QUEUED, /* waiting for a CPU */
    STATE_BLOCKED,
    STATE_SPINNING,
    STATE_ON_MUTEX,
    STATE_DEADLOCKED,
};

/* A thread in one place. */
struct thread_state {
    enum state_kind kind;
    const struct prof_thread_info *thread;
    const struct prof_stack *stack;
    const struct prof_tags *tags;
    int64_t start_ns;
    int64_t end_ns;    /* as far as the log has told */
    bool began_unseen; /* by the start of the recording, so it may be longer */
    uint64_t lock_address;
    uint32_t holder_tid; /* 0 if unknown */
};

struct stall {
    struct thread_state state;
    struct thread_state
        holder;         /* what the mutex's holder did meanwhile; STATE_NONE if that is unknown */
    bool is_unfinished; /* when the log ends */
};

struct tracked_thread {
    const struct prof_thread_info *thread; /* with its latest name */
    const struct prof_recording_info *recording;
    struct stall wait; /* the latest in which it was blocked */
    uint64_t wait_age_ns;
    int64_t holder_since_ns;
    struct thread_state work;   /* the latest sample, or time in a run queue */
    int64_t explained_until_ns; /* by its samples and its time in a run queue */
    struct loop loop;
    const struct prof_tags *loop_tags;
};

/* Set the first three fields, and zero the rest. */
struct tracker {
    int64_t shortest_stall_ns;
    void (*on_stall)(void *argument, const struct stall *stall); /* may be NULL */
    void *argument;

    struct tracked_thread **threads; /* those that have not ended, by process and serial */
    size_t count;
    size_t capacity;
};

/* `tags` are the event's in a form that lasts, where equal ones have one address. */
void tracker_add(struct tracker *tracker, const struct prof_event *event,
                 const struct prof_tags *tags);

/* The thread's latest state. */
struct thread_state tracker_state(const struct tracker *tracker,
                                  const struct tracked_thread *thread);

/* The thread that holds the mutex which is waited for in this state, or NULL. */
const struct tracked_thread *tracker_holder(const struct tracker *tracker,
                                            const struct thread_state *state);

/* Whether the thread is still blocked where the log stops. */
bool tracker_waits_to_the_end(const struct tracked_thread *thread);

/* Forgets the threads of recordings that ended before this time, or fell silent long before. */
void tracker_forget_ended(struct tracker *tracker, int64_t before_ns);

/* Reports the stalls that are still going on, and forgets every thread. */
void tracker_finish(struct tracker *tracker);

/* Such as "on a mutex". */
const char *state_kind_text(enum state_kind kind);

#endif
