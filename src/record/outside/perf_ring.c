#include "outside/perf_ring.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool perf_ring_map(struct perf_ring *ring, int event, size_t size)
{
    /* Being writable tells the kernel to drop new records, and not to overwrite unread ones. */
    void *mapped =
        mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    *ring = mapped == MAP_FAILED ? (struct perf_ring){0} : (struct perf_ring){mapped, size};
    return ring->control != NULL;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->control) {
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    }
    *ring = (struct perf_ring){0};
}

size_t perf_ring_used(const struct perf_ring *ring)
{
    if (!ring->control) {
        return 0;
    }
    /* Pairs with the kernel's barrier: the records before the head are complete. */
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - ring->control->data_tail;
}

void perf_ring_read(const struct perf_ring *ring, size_t offset, void *out, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
    size_t start = (ring->control->data_tail + offset) & (ring->size - 1);
    size_t before_end = size < ring->size - start ? size : ring->size - start;
    memcpy(out, data + start, before_end);
    memcpy((uint8_t *)out + before_end, data, size - before_end);
}

void perf_ring_pop(struct perf_ring *ring, size_t size)
{
    /* Pairs with the kernel's load of the tail: we have read what it may now overwrite. */
    __atomic_store_n(&ring->control->data_tail, ring->control->data_tail + size, __ATOMIC_RELEASE);
}
