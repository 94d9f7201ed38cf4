#include "sampler/heap_sampler.h"

#include "base/exponential.h"
#include "base/hash.h"
#include "base/memory.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>

enum { LANE_COUNT = 12, LANE_RING_SIZE = 256 * 1024 };
#define ROOM_POLL_NS (NS_PER_MS / 5)
#define LONGEST_WAIT_NS (250 * NS_PER_MS)

/* It is held while the steps of its slot are odd. Taking it and then reading `is_on` pairs with
 * heap_sampler_switch and heap_lanes_await, as a ticket does in slot.h. */
struct lane {
    struct slot slot;
    ucontext_t context; /* too large for a stack that is nearly full */
    bool is_touched;
    _Alignas(SMALLEST_PAGE) uint8_t buffer[LANE_RING_SIZE];
};

static struct {
    /* Fixed before it is first on. */
    struct lane *lanes;
    const struct heap_front *front;
    _Atomic pid_t pid; /* a child has no lanes, even if no fork handler has run */

    _Atomic bool is_on;
    _Atomic bool is_overrun; /* a wait for room has failed since the last drain */
    _Atomic uint64_t interval;
    _Atomic uint64_t lost_bytes[LOSS_NO_MEMORY + 1];
    _Atomic uint64_t lost_allocations[LOSS_NO_MEMORY + 1];
} heap;

uint64_t heap_weight(uint64_t size, uint64_t interval)
{
    uint64_t weight =
        (uint64_t)((double)size / exponential_below((double)size / (double)interval) + 0.5);
    return weight > size ? weight : size;
}

static void draw(struct heap_countdown *countdown)
{
    uint64_t interval =
        atomic_load_explicit(&heap.interval, memory_order_relaxed); /* any will do */
    countdown->interval = interval ? interval : HEAP_DEFAULT_INTERVAL;
    /* With the clock in it, no two threads or forked children draw alike. */
    countdown->random = hash_number(countdown->random + clock_now() + (uintptr_t)countdown);
    countdown->bytes_left =
        1 + (uint64_t)(exponential_of_random(countdown->random) * (double)countdown->interval);
}

uint64_t heap_countdown_expire(struct heap_countdown *countdown, size_t size)
{
    if (!countdown->interval) {
        draw(countdown);
        if (heap_count_down(countdown, size)) {
            return 0;
        }
    }
    uint64_t interval = countdown->interval;
    draw(countdown);
    return interval;
}

bool heap_sampler_is_on(void)
{
    return atomic_load(&heap.is_on) && atomic_load(&heap.pid) == (pid_t)syscall(SYS_getpid);
}

static bool try_to_hold(struct lane *lane)
{
    uint32_t steps = atomic_load(&lane->slot.handler_steps);
    return steps % 2 == 0 &&
           atomic_compare_exchange_strong(&lane->slot.handler_steps, &steps, steps + 1);
}

static void let_go(struct lane *lane)
{
    atomic_fetch_add(&lane->slot.handler_steps, 1);
}

/* Gives the lane what is known about the caller's stack, and returns the caller's ticket or 0. */
static uint64_t lend_stack_marks(struct lane *lane, pid_t tid)
{
    static _Thread_local struct slot *own;
    static _Thread_local pid_t own_tid; /* which differs after a fork */
    if (own_tid != tid || !own || own->tid != tid) {
        own = slot_find(tid);
        own_tid = tid;
    }
    uint64_t ticket = own ? atomic_load(&own->ticket) : 0;
    uintptr_t low = ticket ? atomic_load(&own->stack_low) : 0;
    uintptr_t proven_low = ticket ? atomic_load(&own->proven_stack_low) : 0;
    if (ticket && (own->tid != tid || atomic_load(&own->ticket) != ticket)) {
        ticket = low = proven_low = 0; /* the slot has gone to another thread meanwhile */
    }
    /* Relaxed: only the lane's holder reads them. */
    atomic_store_explicit(&lane->slot.tid, tid, memory_order_relaxed);
    atomic_store_explicit(&lane->slot.stack_low, low, memory_order_relaxed);
    atomic_store_explicit(&lane->slot.proven_stack_low, proven_low, memory_order_relaxed);
    return ticket;
}

/* Returns a lane that is held, with room reserved in it; or NULL. */
static struct lane *find_room(uint32_t max_depth, struct heap_capture **room)
{
    size_t size = offsetof(struct heap_capture, capture) + capture_most_size(max_depth);
    for (struct lane *lane = heap.lanes; lane < heap.lanes + LANE_COUNT; lane++) {
        if (try_to_hold(lane)) {
            if (atomic_load(&heap.is_on) && (*room = ring_reserve(&lane->slot.ring, size))) {
                return lane;
            }
            let_go(lane);
        }
    }
    return NULL;
}

static struct lane *await_room(uint32_t max_depth, struct heap_capture **room)
{
    uint64_t deadline_ns = 0;
    struct lane *lane;
    while (!(lane = find_room(max_depth, room)) && atomic_load(&heap.is_on) &&
           !atomic_load(&heap.is_overrun)) {
        deadline_ns = deadline_ns ? deadline_ns : clock_now() + LONGEST_WAIT_NS;
        if (clock_now() >= deadline_ns) {
            atomic_store(&heap.is_overrun, true);
        }
        wakeup_send(&sampler.collector_wakeup);
        struct timespec pause = timespec_of_ns(ROOM_POLL_NS);
        syscall(SYS_nanosleep, &pause, NULL);
    }
    return lane;
}

static void count_loss(enum loss_reason reason, uint64_t size, uint64_t interval)
{
    uint64_t weight = heap_weight(size, interval);
    atomic_fetch_add(&heap.lost_allocations[reason], (weight + size / 2) / size);
    atomic_fetch_add(&heap.lost_bytes[reason], weight);
}

/* The walk starts in this frame. */
__attribute__((noinline)) static size_t capture_caller(struct lane *lane, struct capture *capture,
                                                       uint32_t max_depth)
{
    capture->time_ns = clock_now();
    capture->has_thread_name = syscall(SYS_prctl, PR_GET_NAME, capture->thread_name) == 0;
    getcontext(&lane->context);
    /* Volatile, so that the call is no tail call, which would give the frame away. */
    volatile size_t size = capture_thread(capture, &lane->slot, &lane->context, max_depth);
    return size;
}

static void commit(struct lane *lane, size_t size)
{
    size_t used_before = ring_used(&lane->slot.ring);
    ring_commit(&lane->slot.ring, size);
    lane->is_touched = true;
    if (used_before < LANE_RING_SIZE / 4 && ring_used(&lane->slot.ring) >= LANE_RING_SIZE / 4) {
        wakeup_send(&sampler.collector_wakeup);
    }
}

void heap_sampler_take(enum heap_source source, const void *block, size_t size, uint64_t interval,
                       const void *return_address)
{
    /* Relaxed: each recording cuts stacks to its own depth. */
    uint32_t depth = atomic_load_explicit(&sampler.max_depth, memory_order_relaxed);
    depth = depth < MAX_WALK_DEPTH - HEAP_OWN_FRAMES ? depth + HEAP_OWN_FRAMES : MAX_WALK_DEPTH;
    struct heap_capture *sample = NULL;
    struct lane *lane = await_room(depth, &sample);
    if (!lane) {
        if (atomic_load(&heap.is_on)) {
            count_loss(LOSS_RING_FULL, size, interval);
        }
        return;
    }
    sample->entry = heap_table_add(source, block);
    if (sample->entry) {
        sample->tid = (pid_t)syscall(SYS_gettid);
        sample->ticket = lend_stack_marks(lane, sample->tid);
        sample->size = size;
        sample->interval = interval;
        sample->return_address = (uintptr_t)return_address;
        commit(lane, offsetof(struct heap_capture, capture) +
                         capture_caller(lane, &sample->capture, depth));
    } else {
        count_loss(LOSS_NO_MEMORY, size, interval);
    }
    let_go(lane);
}

bool heap_sampler_open(const struct heap_front *front)
{
    if (heap.lanes) {
        return true;
    }
    struct lane *lanes = heap_table_open(front ? front->marks : NULL)
                             ? memory_alloc(LANE_COUNT * sizeof *lanes)
                             : NULL;
    for (size_t i = 0; lanes && i < LANE_COUNT; i++) {
        ring_init(&lanes[i].slot.ring, lanes[i].buffer, LANE_RING_SIZE);
    }
    heap.lanes = lanes;
    heap.front = front;
    atomic_store(&heap.pid, getpid());
    return lanes != NULL;
}

void heap_sampler_reset_after_fork(void)
{
    if (heap.lanes) {
        atomic_store(&heap.is_on, false);
        heap.lanes = NULL;
        heap_take_loss(LOSS_RING_FULL);
        heap_take_loss(LOSS_NO_MEMORY);
        heap_table_reset_after_fork();
    }
}

const struct heap_front *heap_sampler_front(void)
{
    return heap.front;
}

void heap_sampler_set_interval(uint64_t interval)
{
    atomic_store_explicit(&heap.interval, interval, memory_order_relaxed); /* see draw */
}

void heap_sampler_switch(bool is_on)
{
    atomic_store(&heap.is_on, is_on);
}

void heap_lanes_await(void)
{
    for (size_t i = 0; i < LANE_COUNT; i++) {
        slot_await_handler(&heap.lanes[i].slot);
    }
}

void heap_lanes_drain(void (*visit)(struct heap_capture *sample))
{
    uint64_t began_ns = clock_now();
    for (struct lane *lane = heap.lanes; lane < heap.lanes + LANE_COUNT; lane++) {
        uint64_t newest_ns = 0;
        size_t size;
        struct heap_capture *sample;
        while (newest_ns <= began_ns && (sample = ring_peek(&lane->slot.ring, &size))) {
            newest_ns = sample->capture.time_ns;
            visit(sample);
            ring_pop(&lane->slot.ring);
        }
    }
    atomic_store(&heap.is_overrun, false);
}

void heap_lanes_trim(void)
{
    for (struct lane *lane = heap.lanes + 1; lane < heap.lanes + LANE_COUNT; lane++) {
        if (!try_to_hold(lane)) {
            continue;
        }
        if (lane->is_touched && !ring_used(&lane->slot.ring)) {
            madvise(lane->buffer, LANE_RING_SIZE, MADV_DONTNEED);
            ring_init(&lane->slot.ring, lane->buffer, LANE_RING_SIZE);
            lane->is_touched = false;
        }
        let_go(lane);
    }
}

struct heap_loss heap_take_loss(enum loss_reason reason)
{
    uint64_t bytes = atomic_exchange(&heap.lost_bytes[reason], 0);
    return (struct heap_loss){bytes, atomic_exchange(&heap.lost_allocations[reason], 0)};
}
