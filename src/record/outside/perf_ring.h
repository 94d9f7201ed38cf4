/* The ring that the kernel writes a perf event's records into. */
#ifndef PROF_OUTSIDE_PERF_RING_H
#define PROF_OUTSIDE_PERF_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros is a ring that is not mapped, and stays empty. */
struct perf_ring {
    struct perf_event_mmap_page *control;
    size_t size; /* of the data, which follows the control page */
};

/* `size` is a power of two, and at least a page. Returns false and sets errno if it fails. */
bool perf_ring_map(struct perf_ring *ring, int event, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* The bytes of all records that are waiting. */
size_t perf_ring_used(const struct perf_ring *ring);

/* Copies from `offset` bytes into the oldest record. */
void perf_ring_read(const struct perf_ring *ring, size_t offset, void *out, size_t size);

void perf_ring_pop(struct perf_ring *ring, size_t size);

#endif
