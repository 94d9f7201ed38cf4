#include "collector/heap.h"

#include "base/hash.h"
#include "base/memory.h"
#include "collector/drain.h"
#include "collector/heap_origins.h"
#include "process/modules.h"
#include "process/proc_files.h"
#include "sampler/heap_sampler.h"
#include "sampler/python_runtime.h"

#include <string.h>

/* For a thread that has come and gone unnoticed. No other serial gets this high. */
#define UNKNOWN_THREAD_SERIAL (UINT64_C(1) << 40)

#define LONGEST_SILENCE_NS NS_PER_SECOND

struct live_block {
    uint64_t number;
    uint64_t born_ns;
    uint64_t size;
    struct origin *origin;
};

#define BLOCKS_SIZE (HEAP_ENTRY_LIMIT * sizeof(struct live_block *))

static struct heap_state *const heap = &collector.heap;

static bool has_heap(const struct recording *recording)
{
    return recording->options.flags & PROF_HEAP && recording_takes_events(recording);
}

static bool takes_heap_events(const struct recording *recording)
{
    return has_heap(recording) && recording->state != RECORDING_STARTING &&
           !recording->is_suspended && !recording_is_full(recording);
}

/* Or UINT64_MAX if no recording wants the heap. */
static uint64_t shortest_interval(void)
{
    uint64_t shortest = UINT64_MAX;
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (has_heap(each) && each->options.heap_interval < shortest) {
            shortest = each->options.heap_interval;
        }
    }
    return shortest;
}

bool heap_prepare(const struct prof_options *options, const struct heap_front *front)
{
    if (!heap_sampler_open(front)) {
        return false;
    }
    uint64_t others = shortest_interval();
    heap_sampler_set_interval(options->heap_interval < others ? options->heap_interval : others);
    return true;
}

static void deliver(const struct log_event *event)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (!takes_heap_events(each) || event->time_ns > each->end_ns) {
            continue;
        }
        struct log_event own = *event;
        if (own.time_ns < each->start_ns) {
            own.block.is_carried = true;
            own.block.age_ns = each->start_ns - own.time_ns;
            own.time_ns = each->start_ns;
        }
        recording_write(each, &own);
    }
}

void heap_note_memory(bool even_if_unchanged)
{
    if (!heap->blocks) {
        return;
    }
    struct log_event event = {.type = RECORD_MEMORY, .time_ns = clock_now()};
    proc_read_memory(&event.memory.resident, &event.memory.anonymous);
    event.memory.live = heap->live_bytes;
    heap_lanes_trim();
    uint64_t figures = hash_bytes(0, &event.memory, sizeof event.memory);
    if (!even_if_unchanged && figures == heap->noted_figures &&
        event.time_ns < heap->noted_ns + LONGEST_SILENCE_NS) {
        return;
    }
    heap->noted_figures = figures;
    heap->noted_ns = event.time_ns;
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (takes_heap_events(each) && event.time_ns <= each->end_ns) {
            recording_write(each, &event);
        }
    }
}

void heap_begin(struct recording *recording)
{
    if (!has_heap(recording)) {
        return;
    }
    const struct heap_front *front = heap_sampler_front();
    heap->blocks = heap->blocks ? heap->blocks : memory_alloc(BLOCKS_SIZE);
    heap_sampler_switch(heap->blocks != NULL);
    heap_note_memory(true);
    if (!heap->blocks) {
        recording_note(recording, SHORTCOMING_NO_MALLOC, 0,
                       "there was no memory to sample the heap");
    } else if (front && front->is_hidden) {
        recording_note(recording, SHORTCOMING_NO_MALLOC, 0,
                       "malloc is not sampled, as the program's own comes before prof-heap; link "
                       "that allocator as a shared library after it, or call prof_heap_allocated");
    } else if (python_runtime_has_own_heap()) {
        recording_note(recording, SHORTCOMING_NO_MALLOC, 0,
                       "Python's objects are not sampled, as a free-threaded build takes them from "
                       "its own mimalloc; use a build with the GIL, and PYTHONMALLOC=malloc");
    }
}

static struct log_event allocation_of(const struct live_block *block)
{
    const struct origin *origin = block->origin;
    return (struct log_event){
        .type = RECORD_ALLOCATION,
        .time_ns = block->born_ns,
        .number = block->number,
        .thread = &origin->thread,
        .context = origin->context,
        .stack = origin->stack,
        .block = {.size = block->size, .bytes = heap_weight(block->size, origin->interval)},
    };
}

/* Leaves the function that asked for the memory as the leaf. The front may be in the stack twice:
 * its operator new calls the C++ library's, which calls its malloc. If there is more between
 * the two, the memory is for something else, such as an exception. */
static struct log_stack without_own_frames(struct log_stack stack, uintptr_t return_address)
{
    const struct heap_front *front = heap_sampler_front();
    const struct module *own =
        front ? modules_find_by_id(0, (uintptr_t)front->callers_countdown) : NULL;
    uint32_t count = 0;
    bool has_met_caller = false;
    for (uint32_t i = 0; i < stack.depth && i < HEAP_OWN_FRAMES; i++) {
        const struct log_function *function = stack.frames[i].function;
        uintptr_t start = (function->module ? function->module->bias : 0) + function->start;
        if (own && function->module == &own->log && (!has_met_caller || i <= count + 1)) {
            count = i + 1;
        } else if (!has_met_caller && start + stack.frames[i].position == return_address) {
            has_met_caller = true;
            count = i;
        }
    }
    return (struct log_stack){stack.frames + count, stack.depth - count, stack.is_truncated};
}

static void deliver_loss(enum loss_reason reason, struct heap_loss loss)
{
    if (loss.bytes) {
        struct log_event event =
            lost_allocations(clock_now(), reason, loss.bytes, loss.allocations);
        for (struct recording *each = recordings_first(); each; each = each->next) {
            if (takes_heap_events(each)) {
                struct log_event own = event;
                own.time_ns = own.time_ns < each->end_ns ? own.time_ns : each->end_ns;
                recording_write(each, &own);
            }
        }
    }
}

static void add_block(const struct heap_capture *sample, const struct origin *model)
{
    uint64_t bytes = heap_weight(sample->size, sample->interval);
    struct live_block *block = memory_alloc(sizeof *block);
    struct origin *origin = block ? origin_keep(&heap->copies, model) : NULL;
    if (!origin) {
        memory_free(block, sizeof *block);
        deliver_loss(LOSS_NO_MEMORY, (struct heap_loss){bytes, bytes / sample->size});
        return;
    }
    *block =
        (struct live_block){++heap->last_number, sample->capture.time_ns, sample->size, origin};
    heap->blocks[sample->entry] = block;
    heap->live_bytes += bytes;
    struct log_event event = allocation_of(block);
    deliver(&event);
}

static void take_sample(struct heap_capture *sample)
{
    static struct slot no_slot;
    struct slot *slot = sample->ticket ? slot_of_ticket(sample->ticket) : NULL;
    if (!slot || slot->ticket != sample->ticket) {
        slot = &no_slot;
        sample->capture.unproven_sp = 0; /* there is nowhere to remember its stack */
    }
    struct origin model = {
        .interval = sample->interval,
        .thread.tid = (uint32_t)sample->tid,
        .context = sample->capture.context,
        .stack = without_own_frames(drain_stack_of(slot, &sample->capture), sample->return_address),
    };
    if (sample->capture.has_thread_name) {
        memcpy(model.thread.name, sample->capture.thread_name, sizeof model.thread.name);
    }
    recorder_lock();
    const struct thread *thread = thread_find(sample->tid);
    model.thread.serial = thread ? thread->log.serial : UNKNOWN_THREAD_SERIAL + model.thread.tid;
    add_block(sample, &model);
    recorder_unlock();
}

static void remove_block(uint32_t entry)
{
    struct live_block *block = heap->blocks[entry];
    heap->blocks[entry] = NULL;
    heap->live_bytes -= heap_weight(block->size, block->origin->interval);
    origin_release(&heap->copies, block->origin);
    memory_free(block, sizeof *block);
}

void heap_drain(void)
{
    heap_tend();
    if (!heap->blocks) {
        return;
    }
    /* In this order, so that the allocation of each of these is known before its free. */
    uint32_t entry = heap_table_take_freed();
    recorder_unlock();
    heap_lanes_drain(take_sample);
    recorder_lock();
    while (entry) {
        struct log_event event = {.type = RECORD_FREE};
        uint32_t next = heap_table_release(entry, &event.time_ns);
        if (heap->blocks[entry]) {
            event.number = heap->blocks[entry]->number;
            deliver(&event);
            remove_block(entry);
        }
        entry = next;
    }
    deliver_loss(LOSS_RING_FULL, heap_take_loss(LOSS_RING_FULL));
    deliver_loss(LOSS_NO_MEMORY, heap_take_loss(LOSS_NO_MEMORY));
}

/* Not by recording_write alone: a census that counted towards a segment's size could bring on the
 * next segment, and so the next census, for ever. */
static void write_for_census(struct recording *recording, const struct log_event *event)
{
    const struct chunk_writer *writer = &recording->encoder.writer;
    uint64_t size_before = recording->output->queued_bytes + writer->size;
    struct log_event cut = recording_cut_stack(recording, event);
    encoder_add(&recording->encoder, &cut);
    uint64_t size = recording->output->queued_bytes + writer->size;
    recording->segments.began_at_bytes += size > size_before ? size - size_before : 0;
}

static bool can_go_on(struct recording *recording)
{
    const struct chunk_writer *writer = &recording->encoder.writer;
    struct ring *queue = &recording->output->queue;
    size_t room = recording->state == RECORDING_ENDING ? queue->capacity : queue->capacity / 2;
    return takes_heap_events(recording) && writer->epoch == recording->census.epoch &&
           !writer->is_refused && ring_used(queue) < room;
}

static void take_census(struct recording *recording)
{
    struct census *census = &recording->census;
    uint64_t now_ns = clock_now();
    now_ns = now_ns < recording->end_ns ? now_ns : recording->end_ns;
    if (census->epoch != recording->encoder.writer.epoch) {
        *census =
            (struct census){recording->encoder.writer.epoch, now_ns, heap->last_number + 1, 1};
    }
    uint32_t limit = heap_table_used_limit();
    for (; census->next_entry && can_go_on(recording); census->next_entry++) {
        if (census->next_entry >= limit) {
            struct log_event end = {RECORD_CENSUS, census->began_ns,
                                    .number = census->number_limit};
            write_for_census(recording, &end);
            census->next_entry = 0;
            return;
        }
        const struct live_block *block = heap->blocks[census->next_entry];
        if (block && block->number < census->number_limit && block->born_ns <= now_ns) {
            struct log_event event = allocation_of(block);
            event.time_ns = now_ns;
            event.block.is_carried = true;
            event.block.age_ns = now_ns - block->born_ns;
            write_for_census(recording, &event);
        }
    }
}

static void skip_sample(struct heap_capture *sample)
{
    heap_table_forget(sample->entry);
}

/* An entry that is being freed just now is released by the next drain, which finds no block. */
static void forget_blocks(void)
{
    heap_sampler_switch(false);
    heap_lanes_await();
    heap_lanes_drain(skip_sample);
    heap_lanes_trim();
    heap_take_loss(LOSS_RING_FULL);
    heap_take_loss(LOSS_NO_MEMORY);
    for (uint32_t entry = 1, limit = heap_table_used_limit(); entry < limit; entry++) {
        heap_table_forget(entry);
        if (heap->blocks[entry]) {
            remove_block(entry);
        }
    }
    memory_free(heap->blocks, BLOCKS_SIZE);
    heap->blocks = NULL;
    number_map_clear(&heap->copies);
}

void heap_tend(void)
{
    if (!heap->blocks) {
        return;
    }
    uint64_t interval = shortest_interval();
    heap_sampler_set_interval(interval == UINT64_MAX ? HEAP_DEFAULT_INTERVAL : interval);
    if (interval == UINT64_MAX) {
        forget_blocks();
        return;
    }
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (takes_heap_events(each)) {
            take_census(each);
        } else {
            each->census.epoch = 0; /* it is missing events */
        }
    }
}

void heap_await_captures(void)
{
    if (heap->blocks) {
        heap_lanes_await();
    }
}
