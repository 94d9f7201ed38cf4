#include "collector/drain.h"

#include "base/memory.h"
#include "base/safe_read.h"
#include "collector/cpu_accounting.h"
#include "collector/missed_ticks.h"
#include "collector/sampling_rates.h"
#include "collector/span_harvest.h"
#include "collector/thread_timers.h"
#include "runtimes/generated_code.h"
#include "runtimes/interleave.h"
#include "sampler/capture.h"
#include "stacks/call_helpers.h"
#include "stacks/finish_walk.h"
#include "stacks/naming.h"
#include "stacks/unbegun_frames.h"
#include "waits/waits.h"

#include <gnu/libc-version.h>
#include <string.h>

enum {
    MAIN_STACK_GROWTH = 64 << 20, /* the kernel keeps more than this free below it */
    LARGEST_STACK = 1 << 30,
};

/* A coroutine's stack can end in a root frame too, but not in one of the C library's. */
static bool is_threads_root(raw_frame frame)
{
    const struct code_range *range = code_map_find_permanent(raw_frame_address(frame));
    return range && range == code_map_find_permanent((uintptr_t)gnu_get_libc_version());
}

/* Lets the handler walk in place from this depth on. Where the walk did not reach the root, that
 * rests on there being a guard page below the thread's stack. */
static void widen_known_stack(struct slot *slot, const struct capture *capture, enum walk_end end,
                              uint32_t depth)
{
    /* Relaxed: see is_above in capture.c. */
    uintptr_t known = atomic_load_explicit(&slot->stack_low, memory_order_relaxed);
    uintptr_t high = known ? known : capture->stack_top;
    uintptr_t low = (capture->unproven_sp - CPU_RED_ZONE) & ~(uintptr_t)(SMALLEST_PAGE - 1);
    bool may_be_own = end != WALK_BROKEN || high - low > MAX_STACK_COPY;
    if (!capture->unproven_sp || !may_be_own || low >= high || high - low > LARGEST_STACK ||
        low < slot->stack_floor) {
        return;
    }
    uintptr_t reached = lowest_readable(low, high);
    if (reached != low) {
        /* Or a coroutine just below would cost this search at every sample.
         */
        slot->stack_floor =
            slot->tid == sampler.main_stack_tid ? reached - MAIN_STACK_GROWTH : reached;
        return;
    }
    atomic_store_explicit(&slot->stack_low, low, memory_order_relaxed);
    if (slot->tid == sampler.main_stack_tid ||
        (end == WALK_AT_ROOT && is_threads_root(capture->frames[depth - 1]))) {
        atomic_store_explicit(&slot->proven_stack_low, low, memory_order_relaxed);
    }
}

struct log_stack drain_stack_of(struct slot *slot, struct capture *capture)
{
    LARGE_VARIABLE static struct log_frame frames[MAX_WALK_DEPTH];
    enum walk_end end = capture->end;
    uint32_t depth = capture->depth;
    struct unfinished_walk *rest = capture->unfinished;
    generated_code_look_at(capture->time_ns);
    if (rest) {
        end = finish_walk(&rest->walk, &rest->window, &rest->view);
        depth = rest->walk.depth;
    }
    widen_known_stack(slot, capture, end, depth);
    uint32_t named = name_frames(capture->frames, depth, frames);
    struct log_stack stack = {frames, named, end != WALK_AT_ROOT || named < depth};
    uint32_t unbegun = count_unbegun_frames(stack, capture->frames);
    stack.frames += unbegun;
    stack.depth -= unbegun;
    if (capture->script.count) {
        stack = interleave(stack, capture->stack_pointers + unbegun, &capture->script);
    }
    return without_call_helpers(stack, capture->frames + unbegun);
}

static void deliver_capture(struct thread *thread, const struct capture *capture,
                            struct log_stack stack)
{
    if (capture->has_thread_name) {
        memcpy(thread->log.name, capture->thread_name, sizeof thread->log.name);
    }
    struct log_event event = {.time_ns = capture->time_ns};
    if (capture->weight.unsampled_us) {
        event.type = RECORD_LOSS;
        event.weight_us = accounting_unreported_part(thread, capture->weight.unsampled_us);
        event.loss.reason = capture->weight.reason;
        if (event.loss.reason == LOSS_NOT_COVERED) {
            missed_ticks_note_gap(event.weight_us);
        }
        if (event.weight_us) {
            waits_note_cpu(thread, &event);
            recordings_deliver(thread, &event);
        }
    }
    if (capture->weight.sampled_us) {
        event.type = RECORD_SAMPLE;
        event.weight_us = capture->weight.sampled_us;
        event.context = capture->context;
        event.stack = stack;
        event.is_in_kernel = capture->weight.is_in_kernel;
        waits_note_cpu(thread, &event);
        recordings_deliver(thread, &event);
    }
}

static void deliver_dropped(struct thread *thread, uint64_t time_ns)
{
    struct slot *slot = thread->slot;
    /* Relaxed: see record in the handler. */
    struct log_event loss = {
        .type = RECORD_LOSS,
        .time_ns = time_ns,
        .weight_us = atomic_exchange_explicit(&slot->dropped_us, 0, memory_order_relaxed),
        .loss.samples = atomic_exchange_explicit(&slot->dropped_samples, 0, memory_order_relaxed),
        .loss.reason = LOSS_RING_FULL,
    };
    if (loss.weight_us || loss.loss.samples) {
        recordings_deliver(thread, &loss);
    }
}

static void drain_slot(struct slot *slot)
{
    struct thread *thread = slot->owner;
    if (!thread) {
        return;
    }
    /* Stops at samples newer than this, or a busy thread could keep the collector to itself. */
    uint64_t began_ns = clock_now();
    uint64_t newest_ns = 0;
    size_t size;
    struct capture *capture;
    while (newest_ns <= began_ns && (capture = ring_peek(&slot->ring, &size))) {
        newest_ns = capture->time_ns;
        struct log_stack stack = drain_stack_of(slot, capture);
        recorder_lock();
        deliver_capture(thread, capture, stack);
        recorder_unlock();
        ring_pop(&slot->ring);
    }
    recorder_lock();
    deliver_dropped(thread, newest_ns ? newest_ns : began_ns);
    rates_speed_up(thread);
    missed_ticks_tend_thread(thread);
    recorder_unlock();
}

void drain_free_ended(struct thread *thread)
{
    if (thread) {
        spans_tend(); /* while they are still members of their recordings */
    }
    while (thread) {
        struct thread *next = thread->next;
        struct log_event end = {.type = RECORD_THREAD_END, .time_ns = clock_now()};
        recordings_deliver(thread, &end);
        for (struct recording *each = recordings_first(); each; each = each->next) {
            number_map_remove(&each->members, thread->log.serial);
        }
        thread_stop_timer(thread);
        thread_free(thread);
        thread = next;
    }
}

void drain_rings(void)
{
    struct thread *ended = threads_take_ended();
    collector.run.is_draining = true;
    recorder_unlock();
    slots_visit_pending(drain_slot);
    recorder_lock();
    collector.run.is_draining = false;
    drain_free_ended(ended);
}

bool drain_is_complete(void)
{
    return !collector.run.is_draining && !slots_have_pending();
}
