#include "writer/output.h"

#include "base/memory.h"
#include "base/own_thread.h"

#include <errno.h>
#include <string.h>

enum { ROOM_FOR_LAST_CHUNK = 2 * CHUNK_WRITTEN_SIZE + 64 };

#define STUCK_AFTER_NS NS_PER_SECOND

struct wakeup output_progress;

void *output_create(const struct output_kind *kind, size_t size, size_t capacity)
{
    struct output *output = memory_alloc(size);
    void *buffer = output ? memory_alloc(capacity) : NULL;
    if (!buffer) {
        memory_free(output, size);
        return NULL;
    }
    output->kind = kind;
    output->size = size;
    ring_init(&output->queue, buffer, capacity);
    return output;
}

void output_destroy(struct output *output)
{
    memory_free(output->queue.buffer, output->queue.capacity);
    memory_free(output, output->size);
}

uint64_t output_deadline(struct output *output)
{
    /* Pairs with output_set_deadline. */
    return atomic_load_explicit(&output->deadline_ns, memory_order_acquire);
}

void output_report(struct output *output, int error)
{
    /* Relaxed: the wake-up publishes it. */
    atomic_store_explicit(&output->error, error, memory_order_relaxed);
    own_thread_report_cpu();
    wakeup_send(&output_progress);
}

void output_mark_done(struct output *output, int result)
{
    output->result = result;
    atomic_store_explicit(&output->is_done, true, memory_order_release); /* pairs with the load */
    wakeup_send(&output_progress);
}

bool output_is_done(struct output *output)
{
    return atomic_load_explicit(&output->is_done, memory_order_acquire); /* pairs with the store */
}

void output_set_deadline(struct output *output, uint64_t deadline_ns)
{
    /* Pairs with output_deadline. */
    atomic_store_explicit(&output->deadline_ns, deadline_ns, memory_order_release);
}

int output_close_by_thread(struct output *output, uint64_t deadline_ns)
{
    output_set_deadline(output, deadline_ns);
    wakeup_send(&output->work);
    return output_await_done(output);
}

int output_await_done(struct output *output)
{
    for (uint32_t seen = wakeup_count(&output_progress); !output_is_done(output);
         seen = wakeup_count(&output_progress)) {
        wakeup_await(&output_progress, seen, NEVER);
    }
    int result = output->result;
    output_destroy(output);
    return result;
}

bool output_is_stuck(const struct output *output)
{
    return clock_now() - output->written_at_ns >= STUCK_AFTER_NS;
}

static bool take_chunk(void *context, const uint8_t *bytes, size_t size, bool is_last)
{
    struct output *output = context;
    if (output->byte_limit && !is_last && output->queued_bytes + size > output->byte_limit) {
        output->is_at_limit = true;
        return false;
    }
    size_t entry_size = sizeof(struct queued_chunk) + size;
    size_t spare = is_last ? 0 : ROOM_FOR_LAST_CHUNK;
    struct queued_chunk *chunk = ring_reserve(&output->queue, entry_size + spare);
    if (!chunk) {
        return false;
    }
    chunk->is_last = is_last;
    memcpy(chunk->bytes, bytes, size);
    ring_commit(&output->queue, entry_size);
    output->queued_bytes += size;
    if (ring_used(&output->queue) > output->queue.capacity / 4) {
        output->kind->push(output);
    }
    return true;
}

struct chunk_sink output_sink(struct output *output)
{
    return (struct chunk_sink){take_chunk, output};
}

int output_write_queue(struct output *output, output_write_function *write_some, void *context)
{
    size_t entry_size;
    const struct queued_chunk *chunk;
    while ((chunk = ring_peek(&output->queue, &entry_size))) {
        size_t left = entry_size - sizeof *chunk - output->written_of_chunk;
        long written = write_some(context, chunk->bytes + output->written_of_chunk, left);
        if (written <= 0) {
            return written < 0 ? (int)written : -EIO;
        }
        output->written_of_chunk += (size_t)written;
        /* Relaxed: waiters learn of it through output_progress. */
        atomic_fetch_add_explicit(&output->written_bytes, (uint64_t)written, memory_order_relaxed);
        if ((size_t)written == left) {
            bool is_last = chunk->is_last;
            output->written_of_chunk = 0;
            ring_pop(&output->queue);
            if (is_last) {
                return 1;
            }
        }
    }
    return 0;
}
