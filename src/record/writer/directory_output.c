#include "writer/directory_output.h"

#include "base/failure.h"
#include "base/own_thread.h"
#include "writer/open_segment.h"
#include "writer/segment_room.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    QUEUE_SIZE = 1024 * 1024,
    BOUNDARIES_SIZE = 8192,
    AGE_CHECKS_PER_AGE = 8,
    DEFAULT_ROTATE_MS = 60 * 1000,
    DEFAULT_SEGMENTS_PER_BOUND = 8,
};

#define POLL_INTERVAL_NS (100 * NS_PER_MS)
#define RETRY_INTERVAL_NS (200 * NS_PER_MS)
#define LONGEST_AGE_CHECK_NS (60 * NS_PER_SECOND)

struct directory_output {
    struct output output;
    struct ring boundaries;
    struct wakeup *status_wakeup;

    pthread_mutex_t status_lock; /* never held across a system call */
    struct directory_status status;
    bool is_poll_awaited;

    /* For the thread. */
    struct segment_store store;
    struct open_segment segment;
    bool is_at_boundary; /* the segment's last chunk is written, but the segment is not finished */
    int denial;          /* if not 0, why the segment could not be finished, so that it goes on */
    int drop_cause;      /* if not 0, chunks are dropped up to the next boundary */
    uint64_t unkept_since_ns; /* the finished segments account for all time before this */
    uint64_t age_check_ns;
    uint64_t request_stamp;
    uint64_t users_request_stamp; /* of the request in the home, for when the directory is closed */

    char request_path[PATH_MAX + sizeof SEGMENT_REQUEST_FILE]; /* too long for the host's stack */
    uint64_t boundary_buffer[BOUNDARIES_SIZE / sizeof(uint64_t)];
};

static uint64_t stamp_of_request(int directory, const char *path)
{
    struct stat status;
    return fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0
               ? ns_of_timespec(status.st_mtim)
               : 0;
}

static void start_dropping(struct directory_output *self, int cause)
{
    self->drop_cause = cause;
    pthread_mutex_lock(&self->status_lock);
    self->status.needs_switch = true;
    pthread_mutex_unlock(&self->status_lock);
    wakeup_send(self->status_wakeup);
}

/* A segment that can never grow is finished as it is, which also lets its room be taken back. */
static int cut_short(struct directory_output *self, int cause)
{
    bool has_content = self->segment.whole_size > 0;
    int result = open_segment_finish(&self->segment, clock_now());
    if (result == 0) {
        self->unkept_since_ns = has_content ? self->output.written_at_ns : self->unkept_since_ns;
        start_dropping(self, cause);
    }
    return result;
}

static long write_or_drop(void *context, const uint8_t *bytes, size_t size)
{
    struct directory_output *self = context;
    long written = self->drop_cause ? (long)size : open_segment_write(&self->segment, bytes, size);
    if ((written == -EDQUOT || written == -EFBIG) && self->segment.whole_size > 0) {
        int result = cut_short(self, (int)-written);
        return result == 0 ? (long)size : result;
    }
    if (written > 0 && !self->drop_cause) {
        self->output.written_at_ns = clock_now();
    }
    return written;
}

static void report_boundary(struct directory_output *self, uint64_t end_ns)
{
    pthread_mutex_lock(&self->status_lock);
    self->status.boundaries_passed++;
    self->status.needs_switch = false;
    if (self->drop_cause) {
        bool is_extended = self->status.dropped_cause != 0;
        uint64_t from_ns = is_extended ? self->status.dropped_from_ns : self->unkept_since_ns;
        self->status.dropped_from_ns = from_ns < end_ns ? from_ns : end_ns;
        self->status.dropped_to_ns = end_ns;
        self->status.dropped_cause = self->drop_cause;
    }
    pthread_mutex_unlock(&self->status_lock);
    if (self->drop_cause) {
        wakeup_send(self->status_wakeup);
    }
}

static void set_denial(struct directory_output *self, int denial)
{
    self->denial = denial;
    /* Relaxed: the lock in report_boundary publishes it. */
    atomic_store_explicit(&self->output.error, denial, memory_order_relaxed);
}

/* The process has lost the right to the directory, but not to the file that it has open. Segments
 * that follow each other in one file read as well. */
static int go_on_in_same_file(struct directory_output *self, int denial, uint64_t end_ns)
{
    set_denial(self, denial);
    report_boundary(self, end_ns);
    self->is_at_boundary = false;
    ring_pop(&self->boundaries);
    return 0;
}

static int hand_over(struct directory_output *self, uid_t user)
{
    int result = store_hand_over(&self->store, user);
    self->users_request_stamp =
        stamp_of_request(store_home(&self->store)->number, SEGMENT_REQUEST_FILE);
    return result;
}

/* Returns 0, 1 at the end of the recording, or a negative errno. */
static int pass_boundary(struct directory_output *self)
{
    size_t size;
    const struct segment_boundary *boundary = ring_peek(&self->boundaries, &size);
    uint64_t end_ns = boundary ? boundary->end_ns : clock_now();
    if (boundary && boundary->is_discarded) {
        open_segment_discard(&self->segment);
    }
    int result = open_segment_finish(&self->segment, end_ns);
    if (result == -ENOENT) {
        open_segment_discard(&self->segment);
        self->drop_cause = ENOENT;
    } else if (boundary && (result == -EACCES || result == -EPERM)) {
        return go_on_in_same_file(self, -result, end_ns);
    } else if (result != 0) {
        return result;
    }
    set_denial(self, 0);
    if (!boundary) {
        return 1;
    }
    result = boundary->next_user ? hand_over(self, boundary->next_user) : 0;
    if (result != 0) {
        return result;
    }
    report_boundary(self, end_ns);
    self->unkept_since_ns = self->drop_cause ? self->unkept_since_ns : end_ns;
    self->drop_cause = 0;
    self->is_at_boundary = false;
    open_segment_begin(&self->segment, &self->store, boundary->next_start_ns);
    ring_pop(&self->boundaries);
    return 0;
}

/* Returns as pass_boundary does. After an error everything stays queued, to be tried again. */
static int write_queue(struct directory_output *self)
{
    for (;;) {
        if (!self->is_at_boundary) {
            int result = output_write_queue(&self->output, write_or_drop, self);
            if (result <= 0) {
                return result;
            }
            self->is_at_boundary = true;
        }
        int result = pass_boundary(self);
        if (result != 0) {
            return result;
        }
    }
}

static void delete_aged_segments(struct directory_output *self)
{
    uint64_t interval_ns = self->store.bounds.max_age_ns / AGE_CHECKS_PER_AGE;
    if (interval_ns == 0 || clock_now() < self->age_check_ns || store_lock(&self->store) != 0) {
        return;
    }
    store_make_room(&self->store, &(struct store_claim){0});
    store_unlock(&self->store);
    interval_ns = interval_ns < LONGEST_AGE_CHECK_NS ? interval_ns : LONGEST_AGE_CHECK_NS;
    self->age_check_ns = clock_now() + interval_ns;
}

static void poll_request(struct directory_output *self, bool is_open)
{
    uint64_t now_ns = clock_now();
    int directory = store_top(&self->store)->number;
    uint64_t stamp = is_open ? stamp_of_request(directory, SEGMENT_REQUEST_FILE) : 0;
    uint64_t *seen =
        self->store.directory.number >= 0 ? &self->request_stamp : &self->users_request_stamp;
    bool is_new = stamp && stamp != *seen;
    *seen = is_new ? stamp : *seen;

    pthread_mutex_lock(&self->status_lock);
    self->status.has_request |= is_new;
    self->status.polled_at_ns = now_ns;
    bool is_awaited = self->is_poll_awaited;
    self->is_poll_awaited = false;
    pthread_mutex_unlock(&self->status_lock);
    if (is_new || is_awaited) {
        wakeup_send(self->status_wakeup);
    }
}

static void poll_directory(struct directory_output *self)
{
    bool is_open = store_open(&self->store) == 0;
    poll_request(self, is_open);
    if (!is_open) {
        return;
    }
    if (open_segment_is_gone(&self->segment)) {
        open_segment_discard(&self->segment);
        start_dropping(self, ENOENT);
    }
    delete_aged_segments(self);
}

/* Trying again may list the directory, so not every push should cause it. */
static void await_retry(struct directory_output *self)
{
    uint64_t retry_ns = clock_now() + RETRY_INTERVAL_NS;
    for (;;) {
        uint32_t seen = wakeup_count(&self->output.work);
        if (output_deadline(&self->output) || clock_now() >= retry_ns) {
            return;
        }
        wakeup_await(&self->output.work, seen, retry_ns);
    }
}

static bool gives_up(const struct directory_output *self, uint64_t deadline_ns)
{
    if (clock_now() < deadline_ns) {
        return store_is_marked_stuck(&self->store);
    }
    if (output_is_stuck(&self->output)) {
        store_mark_stuck(&self->store);
    }
    return true;
}

/* Why data was dropped too late for the log to say so; or 0. */
static int unnoted_drop(struct directory_output *self)
{
    return self->drop_cause ? self->drop_cause
                            : directory_output_take_status(&self->output).dropped_cause;
}

static int write_until_ended(struct directory_output *self)
{
    for (;;) {
        uint32_t seen = wakeup_count(&self->output.work);
        uint64_t deadline_ns = output_deadline(&self->output);
        poll_directory(self);
        int result = write_queue(self);
        bool has_failed = result < 0 && result != -EAGAIN;
        output_report(&self->output, has_failed ? -result : self->denial);
        if (result == -EAGAIN) {
            if (deadline_ns && gives_up(self, deadline_ns)) {
                return -ETIMEDOUT;
            }
        } else if (result > 0 || deadline_ns) {
            return has_failed ? result : -unnoted_drop(self);
        } else if (has_failed) {
            await_retry(self);
        } else {
            wakeup_await(&self->output.work, seen, clock_now() + POLL_INTERVAL_NS);
        }
    }
}

static void run_writer(void *argument, struct own_fd inherited)
{
    struct directory_output *self = argument;
    if (inherited.number >= 0) {
        store_adopt(&self->store, inherited);
    }
    int result = write_until_ended(self);
    open_segment_finish(&self->segment, clock_now()); /* what a failure left of it */
    own_fd_close(&self->segment.file);
    store_close(&self->store);
    output_mark_done(&self->output, result);
}

static void push_output(struct output *output)
{
    wakeup_send(&output->work);
}

static int start(struct directory_output *self, int user_fd)
{
    snprintf(self->request_path, sizeof self->request_path, "%s/" SEGMENT_REQUEST_FILE,
             self->store.path);
    self->request_stamp = stamp_of_request(AT_FDCWD, self->request_path);
    self->users_request_stamp = user_fd < 0 ? 0 : stamp_of_request(user_fd, SEGMENT_REQUEST_FILE);
    self->output.may_be_stuck = true; /* on the directory's lock */
    self->unkept_since_ns = clock_now();
    pthread_mutex_init(&self->status_lock, NULL);
    ring_init(&self->boundaries, self->boundary_buffer, sizeof self->boundary_buffer);
    open_segment_begin(&self->segment, &self->store, self->unkept_since_ns);
    int result = own_thread_start("prof-segments", user_fd, run_writer, self);
    if (result != 0) {
        return failure(-result, "the thread that writes segments cannot be started: %s",
                       errno_text(-result));
    }
    return 0;
}

void directory_options_fill_defaults(struct prof_directory_options *options)
{
    if (options->rotate_ms == 0 && options->consumer_timeout_ms == 0) {
        options->rotate_ms = DEFAULT_ROTATE_MS;
    }
    options->max_bytes = options->max_bytes ? options->max_bytes : PROF_DEFAULT_MAX_BYTES;
    if (options->rotate_bytes == 0) {
        options->rotate_bytes = options->max_bytes / DEFAULT_SEGMENTS_PER_BOUND;
    }
}

int directory_output_open(const char *path, int user_fd, const struct store_bounds *bounds,
                          struct wakeup *status_wakeup, struct output **out)
{
    static const struct output_kind kind = {.push = push_output, .close = output_close_by_thread};
    struct directory_output *self = output_create(&kind, sizeof *self, QUEUE_SIZE);
    if (!self) {
        return failure(ENOMEM, "there is no memory for the directory's output");
    }
    self->status_wakeup = status_wakeup;
    int result = store_init(&self->store, path, bounds);
    if (result == 0 && user_fd < 0) {
        result = store_prepare(&self->store);
    }
    result = result ? result : start(self, user_fd);
    if (result != 0) {
        output_destroy(&self->output);
        return result;
    }
    *out = &self->output;
    return 0;
}

/* With half of the queue free, the chunk that belongs to this boundary is sure to be taken. */
bool directory_output_announce(struct output *output, const struct segment_boundary *boundary)
{
    struct directory_output *self = (struct directory_output *)output;
    struct segment_boundary *entry = ring_reserve(&self->boundaries, sizeof *entry);
    if (!entry || ring_used(&output->queue) > QUEUE_SIZE / 2) {
        return false;
    }
    *entry = *boundary;
    ring_commit(&self->boundaries, sizeof *entry);
    return true;
}

void directory_output_poll_now(struct output *output)
{
    struct directory_output *self = (struct directory_output *)output;
    pthread_mutex_lock(&self->status_lock);
    self->is_poll_awaited = true;
    pthread_mutex_unlock(&self->status_lock);
    wakeup_send(&self->output.work);
}

struct directory_status directory_output_take_status(struct output *output)
{
    struct directory_output *self = (struct directory_output *)output;
    pthread_mutex_lock(&self->status_lock);
    struct directory_status status = self->status;
    self->status.has_request = false;
    self->status.dropped_cause = 0;
    pthread_mutex_unlock(&self->status_lock);
    return status;
}

static const char *explain_drop(int cause)
{
    switch (cause) {
    case ENOENT:
        return "the open segment was deleted or moved";
    case EFBIG:
        return "the open segment reached the limit on a file's size; switch at a smaller size";
    default:
        return "open segments had all the room in the directory; raise its bound or quota";
    }
}

struct log_event directory_status_note(const struct directory_status *status)
{
    return (struct log_event){
        .type = RECORD_NOTE,
        .time_ns = status->dropped_to_ns,
        .note = {NOTE_DISCARDED, (status->dropped_to_ns - status->dropped_from_ns) / NS_PER_US,
                 explain_drop(status->dropped_cause)},
    };
}

uint64_t directory_output_boundaries_passed(struct output *output)
{
    struct directory_output *self = (struct directory_output *)output;
    pthread_mutex_lock(&self->status_lock);
    uint64_t count = self->status.boundaries_passed;
    pthread_mutex_unlock(&self->status_lock);
    return count;
}
