/* A lock-free queue of variable-sized entries, for one producer and one consumer. The producer may
 * be a signal handler.
 *
 * Positions count bytes for ever; a position's place in the buffer is its remainder. An entry is
 * an 8-byte size followed by its content, and never wraps: a size of 0 means "go on at the start
 * of the buffer".
 *
 *     max(tail, restart) <= head <= max(tail, restart) + capacity
 *
 * A producer that finds the ring empty moves to the start of the buffer, and says so in `restart`.
 * A ring that is drained often thus keeps to its first pages, which saves memory and cache. */
#ifndef PROF_BASE_RING_H
#define PROF_BASE_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
    /* Fixed. */
    uint8_t *buffer; /* aligned to 8 bytes */
    size_t capacity; /* a power of two */

    /* Written by the producer. */
    _Atomic uint64_t head;
    _Atomic uint64_t restart;
    uint64_t reserved; /* where the entry being written starts */

    /* Written by the consumer. */
    _Atomic uint64_t tail;
    uint64_t peeked_end;
};

void ring_init(struct ring *ring, void *buffer, size_t capacity);

/* Producer: room for an entry of up to `size` bytes, aligned to 8, or NULL if there is none. */
void *ring_reserve(struct ring *ring, size_t size);

/* Producer: publishes the first `size` bytes of the last reservation. */
void ring_commit(struct ring *ring, size_t size);

/* Bytes waiting. Exact for the producer; for others, a snapshot. */
size_t ring_used(struct ring *ring);

/* Consumer: the oldest entry, or NULL. It stays valid, and may be changed, until ring_pop. */
void *ring_peek(struct ring *ring, size_t *size);
void ring_pop(struct ring *ring);

#endif
