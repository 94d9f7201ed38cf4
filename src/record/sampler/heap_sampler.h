/* Samples allocations, on the threads that make them.
 *
 * Each thread counts down a number of bytes that is drawn from an exponential distribution, with a
 * mean of `interval`. So a block of n bytes is sampled with the chance p = 1 - e^(-n / interval),
 * whatever came before it, and stands for n / p bytes. That estimate has no bias.
 *
 * A sample is captured like the handler's, but not into the thread's own ring: the sampling signal
 * may come meanwhile, and a new thread has none yet. It goes into one of a few *lanes*, each a slot
 * that any thread may hold for the length of one capture. A burst can fill them all while the
 * collector is still learning its rules. Then the thread waits for room, for a short time and only
 * once, since a stack that is dropped here stands for much memory. */
#ifndef PROF_SAMPLER_HEAP_SAMPLER_H
#define PROF_SAMPLER_HEAP_SAMPLER_H

#include "sampler/capture.h"
#include "sampler/heap_table.h"

enum {
    HEAP_DEFAULT_INTERVAL = 512 * 1024,
    HEAP_OWN_FRAMES = 12, /* at most so many, at a stack's leaf, are ours and the allocator's */
};

/* An entry in a lane's ring. */
struct heap_capture {
    uint32_t entry; /* in the table */
    pid_t tid;
    uint64_t ticket; /* of the thread's slot; or 0 */
    uint64_t size;
    uint64_t interval;
    uintptr_t return_address;
    struct capture capture; /* last, as its parts follow it */
};

/* Sampled allocations that could not be kept, as what they stand for. */
struct heap_loss {
    uint64_t bytes;
    uint64_t allocations;
};

/* The bytes that a sampled block stands for. */
uint64_t heap_weight(uint64_t size, uint64_t interval);

/* The next three are safe in a signal handler. The first is for an allocation that heap_count_down
 * has refused: it draws anew, and returns the interval to weigh it by, or 0 if it is no sample. */
uint64_t heap_countdown_expire(struct heap_countdown *countdown, size_t size);
bool heap_sampler_is_on(void);

/* No handler of the host's may run meanwhile. */
void heap_sampler_take(enum heap_source source, const void *block, size_t size, uint64_t interval,
                       const void *return_address);

/* These are for the recorder, under its lock. The first returns false if there is no memory. */
bool heap_sampler_open(const struct heap_front *front);
void heap_sampler_reset_after_fork(void);

/* NULL if the process has none. */
const struct heap_front *heap_sampler_front(void);

/* For draws from now on. */
void heap_sampler_set_interval(uint64_t interval);
void heap_sampler_switch(bool is_on);

/* These are for the collector, and need no lock. */

/* Returns once every capture that is under way is in its ring. */
void heap_lanes_await(void);

/* Calls `visit` for at least every sample that was taken before the call. */
void heap_lanes_drain(void (*visit)(struct heap_capture *sample));

/* Gives back the memory that a burst has touched. */
void heap_lanes_trim(void);

/* Since the last call. `reason` is LOSS_RING_FULL or LOSS_NO_MEMORY, for the table. */
struct heap_loss heap_take_loss(enum loss_reason reason);

#endif
