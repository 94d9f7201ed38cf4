#include "sampler/slot.h"

#include "base/memory.h"

#include <string.h>

enum {
    /* Enough that a host which starts threads all the time causes no mapping and unmapping. */
    MOST_SPARE_RINGS = 128,
    HANDLER_POLL_NS = 20000,
};

/* Relaxed: a slot is in use, under the recorder's lock, before anything can happen in it. */
static _Atomic size_t slots_ever_used;
static struct slot *free_slots;
static size_t spare_rings;

static size_t slot_limit(void)
{
    return atomic_load_explicit(&slots_ever_used, memory_order_relaxed);
}

static size_t word_limit(void)
{
    return (slot_limit() + SLOTS_PER_WORD - 1) / SLOTS_PER_WORD;
}

bool slots_open(void)
{
    if (!sampler.slots) {
        sampler.slots = memory_alloc(MAX_SLOTS * sizeof *sampler.slots);
    }
    return sampler.slots != NULL;
}

static void free_ring(struct slot *slot)
{
    memory_free(slot->ring.buffer, RING_SIZE);
    slot->ring.buffer = NULL;
}

void slots_trim(void)
{
    for (struct slot *slot = free_slots; slot; slot = slot->next_free) {
        free_ring(slot);
    }
    spare_rings = 0;
}

void slots_reset_after_fork(void)
{
    sampler.slots = NULL;
    memset(sampler.pending, 0, word_limit() * sizeof *sampler.pending);
    atomic_store_explicit(&sampler.max_depth, 0, memory_order_relaxed);
    atomic_store_explicit(&slots_ever_used, 0, memory_order_relaxed);
    free_slots = NULL;
    spare_rings = 0;
}

struct slot *slot_acquire(pid_t tid, void *owner)
{
    if (!free_slots && slot_limit() == MAX_SLOTS) {
        return NULL;
    }
    struct slot *slot = free_slots ? free_slots : &sampler.slots[slot_limit()];
    void *buffer = slot->ring.buffer ? slot->ring.buffer : memory_alloc(RING_SIZE);
    if (!buffer) {
        return NULL;
    }
    if (free_slots) {
        spare_rings -= slot->ring.buffer != NULL;
        free_slots = slot->next_free;
    } else {
        atomic_fetch_add_explicit(&slots_ever_used, 1, memory_order_relaxed);
    }
    ring_init(&slot->ring, buffer, RING_SIZE);
    slot->tid = tid;
    slot->owner = owner;
    slot->signal_count = 0;
    slot->stack_floor = 0;
    /* Relaxed: the ticket publishes them. */
    atomic_store_explicit(&slot->stack_low, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->proven_stack_low, 0, memory_order_relaxed);
    return slot;
}

void slot_release(struct slot *slot)
{
    if (spare_rings < MOST_SPARE_RINGS) {
        spare_rings++;
    } else {
        free_ring(slot);
    }
    slot->owner = NULL;
    slot->next_free = free_slots;
    free_slots = slot;
}

uint64_t slot_issue_ticket(struct slot *slot)
{
    uint64_t index = (uint64_t)(slot - sampler.slots);
    uint64_t ticket = TICKET_MARK | (uint64_t)++slot->generation * MAX_SLOTS | index;
    atomic_store(&slot->ticket, ticket); /* pairs with enter_slot in the handler */
    return ticket;
}

void slot_await_handler(struct slot *slot)
{
    uint32_t steps = atomic_load(&slot->handler_steps); /* pairs with enter_slot and leave_slot */
    while (steps % 2 && atomic_load(&slot->handler_steps) == steps) {
        /* Yielding would never let a thread of lower real-time priority finish. */
        struct timespec pause = timespec_of_ns(HANDLER_POLL_NS);
        syscall(SYS_nanosleep, &pause, NULL);
    }
}

void slot_revoke_ticket(struct slot *slot)
{
    atomic_store(&slot->ticket, 0); /* pairs with enter_slot in the handler */
    slot_await_handler(slot);
}

void slots_await_handlers(void)
{
    for (size_t i = 0; i < slot_limit(); i++) {
        slot_await_handler(&sampler.slots[i]);
    }
}

struct slot *slot_find(pid_t tid)
{
    struct slot *slots = sampler.slots;
    for (size_t i = 0; slots && i < slot_limit(); i++) {
        if (slots[i].tid == tid && slots[i].ticket) {
            return &slots[i];
        }
    }
    return NULL;
}

bool slots_have_pending(void)
{
    for (size_t word = 0; word < word_limit(); word++) {
        /* Relaxed: nothing is read on the strength of it. */
        if (atomic_load_explicit(&sampler.pending[word], memory_order_relaxed)) {
            return true;
        }
    }
    return false;
}

void slots_visit_pending(void (*visit)(struct slot *slot))
{
    for (size_t word = 0; word < word_limit(); word++) {
        /* Pairs with mark_pending in the handler: what it wrote before is visible. */
        uint64_t bits = atomic_exchange_explicit(&sampler.pending[word], 0, memory_order_acquire);
        for (; bits; bits &= bits - 1) {
            visit(&sampler.slots[word * SLOTS_PER_WORD + (size_t)__builtin_ctzll(bits)]);
        }
    }
}
