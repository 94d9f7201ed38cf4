/* A thread's slot: all that its signal handler and the collector share.
 *
 * A timer's signal carries a ticket, which names a slot and its generation. Slots are never
 * unmapped, and a generation ends before its slot is changed, so a late signal finds a stale ticket
 * and does nothing. The handler marks the slot busy and then checks the ticket; the other side ends
 * the generation and then waits while the slot is busy. Both use sequentially consistent order, so
 * at least one of them sees the other. */
#ifndef PROF_SAMPLER_SLOT_H
#define PROF_SAMPLER_SLOT_H

#include "base/ring.h"
#include "base/wakeup.h"
#include "sampler/throttle.h"
#include "sampler/weigher.h"
#include "unwind/quick_walk.h"

enum {
    MAX_SLOTS = 1 << 15,
    SLOTS_PER_WORD = 64,
    MAX_FAST_DESCRIPTORS = 4096,
    RING_SIZE = 512 * 1024,
    CACHE_LINE = 64,
};

/* Tells our timers' signals from the host's. */
#define TICKET_MARK UINT64_C(0xf0f5000000000000)
#define TICKET_MARK_MASK UINT64_C(0xffff000000000000)

struct slot {
    /* Written by the recorder; all but the atomics only while there is no ticket. */
    _Alignas(CACHE_LINE) _Atomic uint64_t ticket; /* 0: none is valid */
    _Atomic uint32_t fast_period_us;              /* 0: there is no perf event */
    _Atomic pid_t tid;
    /* From the first mark up is readable, and most likely the thread's own stack, so the handler
     * reads there what rules point to. From the second up it certainly is. 0: not known yet. */
    _Atomic uintptr_t stack_low;
    _Atomic uintptr_t proven_stack_low;

    /* Written by the handler. */
    _Atomic uint32_t handler_steps; /* odd while a handler runs */
    uint32_t signal_count;
    uint64_t named_at_ns;
    _Atomic uint64_t clocked_us;
    _Atomic uint64_t dropped_samples;
    _Atomic uint64_t dropped_us;
    struct weigher weigher;
    struct throttle throttle;
    struct walk_hints hints;

    struct ring ring;

    /* For the recorder alone. */
    void *owner;
    uintptr_t stack_floor; /* the thread's stack does not reach below this */
    uint32_t generation;
    struct slot *next_free;
};

struct sampler {
    /* Fixed before the first timer. */
    _Atomic(struct slot *) slots; /* a handler reads it before it has checked its ticket */
    pid_t main_stack_tid;         /* the thread that runs on the process's first stack */
    bool is_never_blocked;        /* the sampling signal, by the host */
    bool is_host_go;              /* known only under `prof record` */

    /* Written by the recorder. */
    _Atomic uint32_t max_depth; /* 0: nothing records */
    atomic_bool wants_python;

    /* Written by handlers. */
    _Atomic uint64_t weighed_us; /* all that signals stood for, outside pauses of the process */
    _Atomic uint64_t
        pending[MAX_SLOTS / SLOTS_PER_WORD]; /* a bit for each slot with pending samples */
    struct wakeup collector_wakeup;

    /* Written by the collector: the ticket for each perf event's descriptor. */
    _Atomic uint64_t fast_tickets[MAX_FAST_DESCRIPTORS];
};

extern struct sampler sampler;

static inline struct slot *slot_of_ticket(uint64_t ticket)
{
    return &sampler.slots[ticket % MAX_SLOTS];
}

/* The calls below are for the recorder, under its lock. */

/* Returns false if there is no memory. */
bool slots_open(void);

/* Gives back the memory of free slots. */
void slots_trim(void);
void slots_reset_after_fork(void);

/* Returns NULL if there is no memory or no slot left. */
struct slot *slot_acquire(pid_t tid, void *owner);

/* The slot must have no ticket. */
void slot_release(struct slot *slot);

uint64_t slot_issue_ticket(struct slot *slot);

/* Afterwards no handler uses the slot. */
void slot_revoke_ticket(struct slot *slot);

bool slots_have_pending(void);

/* These are for the collector, and need no lock. */

/* Calls `visit` for each slot with pending samples since the last time. */
void slots_visit_pending(void (*visit)(struct slot *slot));

/* Returns once every handler that is running now has returned. */
void slots_await_handlers(void);
void slot_await_handler(struct slot *slot);

/* For any thread: the slot that has a ticket for this one just now, or NULL. */
struct slot *slot_find(pid_t tid);

#endif
