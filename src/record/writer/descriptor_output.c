#include "writer/descriptor_output.h"

#include "base/failure.h"
#include "base/own_thread.h"
#include "writer/shared_writer.h"

#include <errno.h>

enum {
    QUEUE_SIZE = 1024 * 1024,
    MOST_WITH_OWN_THREADS = 8,
};

struct descriptor_output {
    struct output output;
    struct destination destination;
    bool has_thread;
    bool has_written_end; /* so the thread can let go of the descriptor, even before it is closed */
    struct writer_member member;
};

/* Relaxed: it only chooses between two ways that both work. */
static atomic_int open_count;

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
static enum writing_state write_once(struct output *output, int *result)
{
    struct descriptor_output *self = (struct descriptor_output *)output;
    uint64_t deadline_ns = output_deadline(output);
    *result = write_queue(self);
    output_report(output, *result == -EAGAIN ? 0 : -*result);
    if (*result == -EAGAIN) {
        *result = -ETIMEDOUT;
        return deadline_ns && gives_up(self, deadline_ns) ? WRITING_DONE : WRITING_BLOCKED;
    }
    return deadline_ns || self->has_written_end ? WRITING_DONE : WRITING_IDLE;
}

static int write_until_closed(struct descriptor_output *self)
{
    for (;;) {
        uint32_t seen = wakeup_count(&self->output.work);
        int result;
        enum writing_state state = write_once(&self->output, &result);
        if (state == WRITING_DONE) {
            return result;
        }
        if (state == WRITING_BLOCKED) {
            destination_await(&self->destination, RETRY_WRITING_MS);
        } else {
            wakeup_await(&self->output.work, seen, NEVER);
        }
    }
}

static void run_writer(void *argument, struct own_fd copy)
{
    struct descriptor_output *self = argument;
    destination_adopt(&self->destination, copy);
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
    atomic_fetch_sub_explicit(&open_count, 1, memory_order_relaxed);
    if (self->has_thread) {
        return output_close_by_thread(output, deadline_ns);
    }
    own_thread_cancel_reservation();
    int result = write_queue(self);
    output_destroy(output);
    return result;
}

static void push_to_shared_writer(struct output *output)
{
    shared_writer_wake(&((struct descriptor_output *)output)->member, false);
}

static int close_by_shared_writer(struct output *output, uint64_t deadline_ns)
{
    atomic_fetch_sub_explicit(&open_count, 1, memory_order_relaxed);
    output_set_deadline(output, deadline_ns);
    shared_writer_wake(&((struct descriptor_output *)output)->member, true);
    return output_await_done(output);
}

bool descriptor_output_should_share(const struct destination *borrowed)
{
    return atomic_load_explicit(&open_count, memory_order_relaxed) >= MOST_WITH_OWN_THREADS &&
           !borrowed->shares_timeout &&
           (borrowed->kind != DESTINATION_FILE || destination_is_local_file(borrowed));
}

int descriptor_output_open(const struct destination *borrowed, bool starts_now, struct output **out)
{
    static const struct output_kind alone = {push_output, close_output};
    static const struct output_kind shared = {push_to_shared_writer, close_by_shared_writer};
    bool shares = borrowed->shares_writer;
    struct descriptor_output *self =
        output_create(shares ? &shared : &alone, sizeof *self, QUEUE_SIZE);
    if (!self) {
        return failure(ENOMEM, "there is no memory for the recording's output");
    }
    self->destination = *borrowed;
    self->output.may_be_stuck = borrowed->kind != DESTINATION_FILE;
    self->member = (struct writer_member){
        .output = &self->output, .destination = &self->destination, .write = write_once};
    int result = shares ? shared_writer_join(&self->member) : own_thread_reserve();
    if (result != 0) {
        output_destroy(&self->output);
        return failure(-result, "the thread that writes the log cannot be started: %s",
                       errno_text(-result));
    }
    if (!shares && (starts_now || borrowed->kind != DESTINATION_FILE)) {
        push_output(&self->output);
    }
    atomic_fetch_add_explicit(&open_count, 1, memory_order_relaxed);
    *out = &self->output;
    return 0;
}

void descriptor_outputs_reset_after_fork(void)
{
    atomic_store_explicit(&open_count, 0, memory_order_relaxed);
    shared_writers_reset_after_fork();
}
