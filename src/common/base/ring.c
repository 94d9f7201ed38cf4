#include "base/ring.h"

enum {
    PREFIX_SIZE = sizeof(uint64_t),
    GO_TO_START = 0,
};

static uint64_t footprint(size_t size)
{
    return PREFIX_SIZE + ((size + PREFIX_SIZE - 1) & ~(size_t)(PREFIX_SIZE - 1));
}

static uint64_t *prefix_at(const struct ring *ring, uint64_t position)
{
    return (uint64_t *)(void *)(ring->buffer + (position & (ring->capacity - 1)));
}

/* The first position from this one on that is at the start of the buffer. */
static uint64_t next_start(const struct ring *ring, uint64_t position)
{
    return (position + ring->capacity - 1) & ~(uint64_t)(ring->capacity - 1);
}

static uint64_t oldest_position(struct ring *ring)
{
    /* Pairs with ring_pop: the consumer has finished with the bytes before the tail. */
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
    /* Relaxed: a consumer has loaded `head` first, which is published after `restart`. */
    uint64_t restart = atomic_load_explicit(&ring->restart, memory_order_relaxed);
    return tail > restart ? tail : restart;
}

void ring_init(struct ring *ring, void *buffer, size_t capacity)
{
    ring->buffer = buffer;
    ring->capacity = capacity;
    atomic_init(&ring->head, 0);
    atomic_init(&ring->restart, 0);
    atomic_init(&ring->tail, 0);
}

void *ring_reserve(struct ring *ring, size_t size)
{
    uint64_t needed = footprint(size);
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed); /* our own store */
    uint64_t oldest = oldest_position(ring);
    if (oldest >= head) {
        head = next_start(ring, head);
        oldest = head;
        /* Relaxed: ring_commit publishes it. Seen early, it only says "empty", which is true. */
        atomic_store_explicit(&ring->restart, head, memory_order_relaxed);
    }

    uint64_t start = head;
    if (needed > ring->capacity - (head & (ring->capacity - 1))) {
        start = next_start(ring, head);
    }
    if (start + needed - oldest > ring->capacity) {
        return NULL;
    }
    if (start != head) {
        *prefix_at(ring, head) = GO_TO_START;
    }
    ring->reserved = start;
    return prefix_at(ring, start) + 1;
}

void ring_commit(struct ring *ring, size_t size)
{
    *prefix_at(ring, ring->reserved) = PREFIX_SIZE + size;
    /* Pairs with the loads of `head` below: the entry and `restart` are visible before it. */
    atomic_store_explicit(&ring->head, ring->reserved + footprint(size), memory_order_release);
}

size_t ring_used(struct ring *ring)
{
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire); /* ring_commit */
    uint64_t oldest = oldest_position(ring);
    return oldest < head ? (size_t)(head - oldest) : 0;
}

void *ring_peek(struct ring *ring, size_t *size)
{
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire); /* ring_commit */
    uint64_t position = oldest_position(ring);
    if (position >= head) {
        return NULL;
    }
    if (*prefix_at(ring, position) == GO_TO_START) {
        position = next_start(ring, position);
    }
    uint64_t *prefix = prefix_at(ring, position);
    *size = (size_t)(*prefix - PREFIX_SIZE);
    ring->peeked_end = position + footprint(*size);
    return prefix + 1;
}

void ring_pop(struct ring *ring)
{
    /* Pairs with oldest_position: the producer may now overwrite the entry. */
    atomic_store_explicit(&ring->tail, ring->peeked_end, memory_order_release);
}
