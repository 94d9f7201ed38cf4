#include "writer/descriptor_output.h"

#include "base/failure.h"
#include "base/memory.h"
#include "base/own_thread.h"

#include <errno.h>

enum {
    QUEUE_SIZE = 1024 * 1024,
    DEADLINE_CHECK_MS = 20,
};

struct descriptor_output {
    struct output output;
    struct destination destination;
    bool has_thread;
    bool has_written_end; /* so the thread can let go of the descriptor, even before it is closed */
    struct bell work;
    _Atomic uint64_t deadline_ns; /* 0 until it is being closed */
    uint64_t written_at_ns;
    int result;
};

static int write_queue(struct descriptor_output *self)
{
    /* Relaxed: only this thread writes it. */
    uint64_t before = atomic_load_explicit(&self->output.written_bytes, memory_order_relaxed);
    int result = output_write_queue(&self->output, destination_write, &self->destination);
    if (atomic_load_explicit(&self->output.written_bytes, memory_order_relaxed) != before) {
        destination_mark_stuck(&self->destination, false);
        self->written_at_ns = clock_now();
    }
    self->has_written_end |= result > 0;
    return result < 0 ? result : 0;
}

static bool gives_up(struct descriptor_output *self, uint64_t deadline_ns)
{
    if (clock_now() < deadline_ns) {
        return destination_is_marked_stuck(&self->destination);
    }
    if (clock_now() - self->written_at_ns >= STUCK_AFTER_NS) {
        destination_mark_stuck(&self->destination, true);
    }
    return true;
}

/* After an error, such as a full disk, the chunk stays queued and the next push tries again. */
static int write_until_closed(struct descriptor_output *self)
{
    for (;;) {
        uint32_t rings = bell_count(&self->work);
        /* Pairs with close_output: everything has been queued before the deadline is set. */
        uint64_t deadline_ns = atomic_load_explicit(&self->deadline_ns, memory_order_acquire);
        int result = write_queue(self);
        /* Relaxed: the bell publishes it. */
        atomic_store_explicit(&self->output.error, result == -EAGAIN ? 0 : -result,
                              memory_order_relaxed);
        own_thread_report_cpu();
        bell_ring(&output_progress);
        if (result == -EAGAIN) {
            if (deadline_ns && gives_up(self, deadline_ns)) {
                return -ETIMEDOUT;
            }
            destination_await(&self->destination, DEADLINE_CHECK_MS);
        } else if (deadline_ns || self->has_written_end) {
            return result;
        } else {
            bell_wait(&self->work, rings, NEVER);
        }
    }
}

static void run_writer(void *argument, struct own_fd copy)
{
    struct descriptor_output *self = argument;
    struct own_fd *fd = &self->destination.fd;
    if (copy.device != fd->device || copy.inode != fd->inode) {
        own_fd_close(&copy); /* the host has closed or reused the number already */
    }
    *fd = copy;
    self->destination.is_borrowed = false;
    self->result = write_until_closed(self);
    destination_close(&self->destination);
    output_mark_done(&self->output);
}

static int start_thread(struct descriptor_output *self)
{
    int result = own_thread_start("prof-writer", self->destination.fd.number, run_writer, self);
    self->has_thread = result == 0;
    return result;
}

static void push_output(struct output *output)
{
    struct descriptor_output *self = (struct descriptor_output *)output;
    if (self->has_thread) {
        bell_ring(&self->work);
        return;
    }
    /* Relaxed: until the thread has started, only the recorder reads it, under its lock. */
    atomic_store_explicit(&output->error, 0, memory_order_relaxed);
    int result = start_thread(self);
    if (result != 0) {
        atomic_store_explicit(&output->error, -result, memory_order_relaxed);
    }
}

static void free_output(struct descriptor_output *self)
{
    output_release(&self->output);
    memory_free(self, sizeof *self);
}

static int await_thread(struct descriptor_output *self, uint64_t deadline_ns)
{
    /* Pairs with write_until_closed. */
    atomic_store_explicit(&self->deadline_ns, deadline_ns, memory_order_release);
    bell_ring(&self->work);
    output_await_done(&self->output);
    return self->result;
}

static int close_output(struct output *output, uint64_t deadline_ns)
{
    struct descriptor_output *self = (struct descriptor_output *)output;
    int result = self->has_thread ? await_thread(self, deadline_ns) : write_queue(self);
    free_output(self);
    return result;
}

int descriptor_output_open(const struct destination *borrowed, bool starts_now, struct output **out)
{
    static const struct output_kind kind = {push_output, close_output};
    struct descriptor_output *self = memory_alloc(sizeof *self);
    if (!self || !output_init(&self->output, &kind, QUEUE_SIZE)) {
        memory_free(self, sizeof *self);
        return failure(ENOMEM, "there is no memory for the recording's output");
    }
    self->destination = *borrowed;
    self->output.may_be_stuck = borrowed->kind != DESTINATION_FILE;
    int result = starts_now || borrowed->kind != DESTINATION_FILE ? start_thread(self) : 0;
    if (result != 0) {
        free_output(self);
        return failure(-result, "the thread that writes the log cannot be started: %s",
                       errno_text(-result));
    }
    *out = &self->output;
    return 0;
}
