#include "outside/outside_log.h"

#include "base/failure.h"
#include "base/hash.h"
#include "base/own_thread.h"
#include "base/pool.h"
#include "unwind/cpu.h"
#include "writer/descriptor_output.h"
#include "writer/directory_output.h"
#include "writer/encoder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#define STOP_TIMEOUT_NS (3 * NS_PER_SECOND)

struct outside_recording {
    struct outside_recording *next;
    struct outside_recording **link; /* what points to it */
    struct encoder encoder;
};

static struct {
    struct outside_options options;
    struct output *output;
    struct outside_recording *recordings;
    struct outside_totals totals;
    uint64_t key_seed;
    uint64_t cut_recordings; /* whose end found no room in the queue */
    bool is_watched;

    /* For a directory. */
    bool has_segments;
    struct prof_directory_options bounds;
    struct wakeup status_wakeup; /* nobody waits for it, as the status is polled */
    bool is_ending_segment;
    bool is_switch_requested;
    uint64_t switches;
    uint64_t segment_began_ns;
    uint64_t segment_began_at_bytes;
    uint64_t drained_ns;
} shared;

/* To an output, a last chunk is the end of the log or of a segment, and not of one recording. */
static bool take_chunk(void *context, const uint8_t *chunk, size_t size, bool is_last)
{
    (void)context;
    struct chunk_sink sink = output_sink(shared.output);
    return sink.take(sink.context, chunk, size, is_last && shared.is_ending_segment);
}

static int open_directory(const struct outside_destination *destination)
{
    shared.has_segments = true;
    shared.bounds = destination->directory_options;
    directory_options_fill_defaults(&shared.bounds);
    shared.segment_began_ns = shared.drained_ns = clock_now();
    struct store_bounds bounds = {shared.bounds.max_bytes, shared.bounds.max_files,
                                  ns_of_ms(shared.bounds.max_age_ms)};
    return directory_output_open(destination->directory, -1, &bounds, &shared.status_wakeup,
                                 &shared.output);
}

int outside_log_open(const struct outside_options *options,
                     const struct outside_destination *destination)
{
    shared.options = *options;
    if (getrandom(&shared.key_seed, sizeof shared.key_seed, 0) < 0) {
        return failure(errno, "there are no random numbers: %s", strerror(errno));
    }
    own_threads_note_affinity();
    own_threads_prepare();
    if (destination->directory) {
        return open_directory(destination);
    }
    struct destination borrowed;
    int result = destination_borrow(&borrowed, destination->fd);
    shared.is_watched = result == 0 && borrowed.kind != DESTINATION_FILE;
    return result ? result : descriptor_output_open(&borrowed, true, &shared.output);
}

struct outside_recording *outside_log_begin(struct log_header header)
{
    header.process_key = hash_number(shared.key_seed + ++shared.totals.recordings);
    header.recording_id = hash_number(header.process_key);
    header.start_unix_ns = clock_read(CLOCK_REALTIME) - clock_now() + header.start_monotonic_ns;
    header.hz = shared.options.hz;
    header.max_depth = shared.options.max_depth;
    header.flags = HEADER_OUTSIDE | HEADER_MODES;
    header.machine = CPU_ELF_MACHINE;
    snprintf(header.name, sizeof header.name, "%s", shared.options.name ? shared.options.name : "");

    struct outside_recording *recording = pool_alloc(1, sizeof *recording);
    encoder_init(&recording->encoder, &header, (struct chunk_sink){take_chunk, NULL});
    recording->next = shared.recordings;
    if (recording->next) {
        recording->next->link = &recording->next;
    }
    recording->link = &shared.recordings;
    shared.recordings = recording;
    return recording;
}

void outside_log_flush(void)
{
    for (struct outside_recording *each = shared.recordings; each; each = each->next) {
        encoder_flush(&each->encoder);
    }
    shared.output->kind->push(shared.output);
}

/* Returns false if it has to wait, for the output or for a recording to end the segment with. */
static bool switch_segment(void)
{
    struct segment_boundary boundary = {.end_ns = clock_now(), .next_start_ns = shared.drained_ns};
    if (!shared.recordings || !directory_output_announce(shared.output, &boundary)) {
        return false;
    }
    for (struct outside_recording *each = shared.recordings; each; each = each->next) {
        shared.is_ending_segment = !each->next;
        encoder_end(&each->encoder, boundary.end_ns, END_SEGMENT);
    }
    shared.is_ending_segment = false;
    outside_log_flush(); /* so that there always is an open segment */
    shared.switches++;
    shared.segment_began_ns = boundary.end_ns;
    shared.segment_began_at_bytes = shared.output->queued_bytes;
    return true;
}

static void switch_by_size(size_t unflushed_size)
{
    uint64_t size = shared.output->queued_bytes - shared.segment_began_at_bytes + unflushed_size;
    if (shared.has_segments && size >= shared.bounds.rotate_bytes) {
        switch_segment();
    }
}

void outside_log_write(struct outside_recording *recording, const struct log_event *event)
{
    shared.totals.samples += event->type == RECORD_SAMPLE;
    shared.totals.lost_samples += event->type == RECORD_LOSS ? event->loss.samples : 0;
    encoder_add(&recording->encoder, event);
    switch_by_size(recording->encoder.writer.size);
}

void outside_log_set_title(struct outside_recording *recording, const char *title)
{
    encoder_set_title(&recording->encoder, title);
}

void outside_log_end(struct outside_recording *recording, uint64_t time_ns, enum end_reason reason)
{
    encoder_end(&recording->encoder, time_ns, reason);
    shared.cut_recordings += recording->encoder.writer.is_refused;
    shared.totals.lost_samples += recording->encoder.lost.samples;
    encoder_release(&recording->encoder);
    *recording->link = recording->next;
    if (recording->next) {
        recording->next->link = recording->link;
    }
    pool_free(recording);
}

void outside_log_tend(uint64_t drained_ns)
{
    if (!shared.has_segments || !shared.recordings) {
        return;
    }
    shared.drained_ns = drained_ns;
    struct directory_status status = directory_output_take_status(shared.output);
    if (status.dropped_cause) {
        struct log_event note = directory_status_note(&status);
        encoder_add(&shared.recordings->encoder, &note);
        outside_log_flush();
    }
    shared.is_switch_requested |= status.has_request;
    bool is_due = shared.is_switch_requested ||
                  (status.needs_switch && status.boundaries_passed == shared.switches) ||
                  clock_now() - shared.segment_began_ns >= ns_of_ms(shared.bounds.rotate_ms);
    if (is_due && switch_segment()) {
        shared.is_switch_requested = false;
    }
}

bool outside_log_is_watched(void)
{
    return shared.is_watched;
}

struct outside_totals outside_log_totals(void)
{
    shared.totals.bytes = shared.output ? shared.output->queued_bytes : shared.totals.bytes;
    return shared.totals;
}

int outside_log_close(void)
{
    if (!shared.output) {
        return 0;
    }
    shared.totals.bytes = shared.output->queued_bytes;
    int result = shared.output->kind->close(shared.output, clock_now() + STOP_TIMEOUT_NS);
    shared.output = NULL;
    if (result == -EPIPE || result == -ECONNRESET) {
        return 0; /* the reader has had enough */
    }
    if (result != 0) {
        return failure(-result, "the log is cut short: %s",
                       result == -ETIMEDOUT ? "its reader has stopped reading" : strerror(-result));
    }
    if (shared.cut_recordings) {
        return failure(ENOBUFS, "the log lacks the ends of some recordings, as its output was "
                                "too slow");
    }
    return 0;
}
