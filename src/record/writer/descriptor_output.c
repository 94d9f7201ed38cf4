#include "writer/descriptor_output.h"

#include "base/failure.h"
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
};

static void mark_stuck(const struct descriptor_output *self, bool is_stuck)
{
    if (self->destination.shares_timeout && self->output.may_be_stuck) {
        stream_mark_stuck(&self->destination.fd, is_stuck);
    }
}

static int write_queue(struct descriptor_output *self)
{
    /* Relaxed: only this thread writes it. */
    uint64_t before = atomic_load_explicit(&self->output.written_bytes, memory_order_relaxed);
    int result = output_write_queue(&self->output, destination_write, &self->destination);
    if (atomic_load_explicit(&self->output.written_bytes, memory_order_relaxed) != before) {
        mark_stuck(self, false);
        self->output.written_at_ns = clock_now();
    }
    self->has_written_end |= result > 0;
    return result < 0 ? result : 0;
}

static bool gives_up(struct descriptor_output *self, uint64_t deadline_ns)
{
    if (clock_now() < deadline_ns) {
        return self->destination.shares_timeout && stream_is_marked_stuck(&self->destination.fd);
    }
    if (output_is_stuck(&self->output)) {
        mark_stuck(self, true);
    }
    return true;
}

/* After an error, such as a full disk, the chunk stays queued and the next push tries again. */
static int write_until_closed(struct descriptor_output *self)
{
    for (;;) {
        uint32_t seen = wakeup_count(&self->output.work);
        uint64_t deadline_ns = output_deadline(&self->output);
        int result = write_queue(self);
        output_report(&self->output, result == -EAGAIN ? 0 : -result);
        if (result == -EAGAIN) {
            if (deadline_ns && gives_up(self, deadline_ns)) {
                return -ETIMEDOUT;
            }
            destination_await(&self->destination, DEADLINE_CHECK_MS);
        } else if (deadline_ns || self->has_written_end) {
            return result;
        } else {
            wakeup_await(&self->output.work, seen, NEVER);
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
    int result = write_until_closed(self);
    destination_close(&self->destination);
    output_mark_done(&self->output, result);
}

static void push_output(struct output *output)
{
    struct descriptor_output *self = (struct descriptor_output *)output;
    if (self->has_thread) {
        wakeup_send(&self->output.work);
    } else {
        own_thread_start_reserved("prof-writer", self->destination.fd.number, run_writer, self);
        self->has_thread = true;
    }
}

static int close_output(struct output *output, uint64_t deadline_ns)
{
    struct descriptor_output *self = (struct descriptor_output *)output;
    if (self->has_thread) {
        return output_close_by_thread(output, deadline_ns);
    }
    own_thread_cancel_reservation();
    int result = write_queue(self);
    output_destroy(output);
    return result;
}

int descriptor_output_open(const struct destination *borrowed, bool starts_now, struct output **out)
{
    static const struct output_kind kind = {push_output, close_output};
    struct descriptor_output *self = output_create(&kind, sizeof *self, QUEUE_SIZE);
    if (!self) {
        return failure(ENOMEM, "there is no memory for the recording's output");
    }
    self->destination = *borrowed;
    self->output.may_be_stuck = borrowed->kind != DESTINATION_FILE;
    int result = own_thread_reserve();
    if (result != 0) {
        output_destroy(&self->output);
        return failure(-result, "the thread that writes the log cannot be started: %s",
                       errno_text(-result));
    }
    if (starts_now || borrowed->kind != DESTINATION_FILE) {
        push_output(&self->output);
    }
    *out = &self->output;
    return 0;
}
