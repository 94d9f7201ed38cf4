#include "recorder/segments.h"

#include "recorder/books.h"
#include "recorder/collector.h"
#include "recorder/limits.h"
#include "recorder/plan.h"
#include "recorder/rotate_signal.h"
#include "recorder/wall.h"
#include "writer/directory_output.h"

#include <errno.h>

void segments_begin(struct segments *segments, const struct prof_directory_options *options)
{
    uint64_t now_ns = clock_now();
    *segments = (struct segments){
        .is_used = true,
        .options = *options,
        .began_ns = now_ns,
        .drained_ns = now_ns,
        .requested_ns = now_ns,
        .signals_seen = rotate_signal_count(options->rotate_signal),
    };
}

static void note_span(struct recording *recording, enum note_code code, uint64_t from_ns,
                      uint64_t to_ns, const char *text)
{
    struct log_event note = {
        .type = RECORD_NOTE,
        .time_ns = to_ns,
        .note = {code, to_ns > from_ns ? (to_ns - from_ns) / NS_PER_US : 0, text},
    };
    encoder_add(&recording->encoder, &note);
}

/* Returns false if it has to wait for the output. */
static bool switch_segment(struct recording *recording, bool is_discarded)
{
    struct segments *segments = &recording->segments;
    struct segment_boundary boundary = {clock_now(), wall_reported_until_ns(segments->drained_ns),
                                        is_discarded, segments->next_user};
    if (limits_is_full(recording) || !directory_output_announce(recording->output, &boundary)) {
        return false;
    }
    encoder_end(&recording->encoder, boundary.end_ns, END_SEGMENT);
    segments->switches++;
    segments->next_user = 0;
    segments->began_ns = boundary.end_ns;
    segments->poll_asked_ns = 0;
    segments->began_at_bytes = recording->output->queued_bytes;
    if (is_discarded) {
        note_span(recording, NOTE_DISCARDED, segments->missing_since_ns, boundary.end_ns,
                  "no switch was requested in time, so only the newest data was kept");
    }
    encoder_flush(&recording->encoder); /* so that there always is an open segment */
    recording->output->kind->push(recording->output);
    return true;
}

static void switch_unasked(struct recording *recording)
{
    const struct segments *segments = &recording->segments;
    switch_segment(recording,
                   segments->is_overdue && segments->options.on_timeout == PROF_KEEP_NEWEST);
}

void segments_after_event(struct recording *recording)
{
    const struct segments *segments = &recording->segments;
    uint64_t size = recording->output->queued_bytes + recording->encoder.writer.size;
    if (segments->is_used && recording->stage == RECORDING_RUNNING &&
        size - segments->began_at_bytes >= segments->options.rotate_bytes) {
        switch_unasked(recording);
    }
}

static void suspend(struct recording *recording)
{
    books_settle(true);
    wall_cut(clock_now());
    recording->is_suspended = true;
    recording->segments.missing_since_ns = clock_now();
    plan_apply(true);
}

static void note_gap(struct recording *recording, uint64_t to_ns)
{
    note_span(recording, NOTE_GAP, recording->segments.missing_since_ns, to_ns,
              "sampling was paused, as no switch was requested in time");
}

static void resume(struct recording *recording)
{
    books_settle(true);
    recording->start_ns = clock_now(); /* the rings may hold other recordings' samples of the gap */
    wall_cut(recording->start_ns);
    recording->is_suspended = false;
    wall_begin(recording->start_ns);
    note_gap(recording, recording->start_ns);
    collector_begin_recordings(NULL);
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

static struct directory_status take_status(struct recording *recording)
{
    struct directory_status status = directory_output_take_status(recording->output);
    if (status.dropped_cause) {
        note_span(recording, NOTE_DISCARDED, status.dropped_from_ns, status.dropped_to_ns,
                  explain_drop(status.dropped_cause));
        encoder_flush(&recording->encoder); /* before this segment can meet the same end */
        recording->output->kind->push(recording->output);
    }
    return status;
}

void segments_before_end(struct recording *recording)
{
    if (recording->segments.is_used) {
        take_status(recording);
    }
    if (recording->is_suspended) {
        note_gap(recording, recording->end_ns);
    }
}

static void time_out(struct recording *recording)
{
    struct segments *segments = &recording->segments;
    if (!segments->is_overdue) {
        segments->is_overdue = true;
        segments->missing_since_ns = segments->began_ns;
    }
    if (segments->options.on_timeout == PROF_PAUSE_SAMPLING) {
        suspend(recording);
    } else {
        wall_cut(clock_now());
    }
    switch_unasked(recording);
}

static void answer_request(struct recording *recording)
{
    struct segments *segments = &recording->segments;
    segments->requested_ns = clock_now();
    segments->is_overdue = false;
    if (recording->is_suspended) {
        resume(recording);
    }
    wall_cut(clock_now());
    segments->is_requested = !switch_segment(recording, false);
}

static bool has_passed(uint64_t since_ns, uint64_t milliseconds)
{
    return milliseconds && clock_now() - since_ns >= ns_of_ms(milliseconds);
}

static bool is_timeout_due(const struct recording *recording)
{
    const struct segments *segments = &recording->segments;
    uint64_t since_ns = segments->is_overdue ? segments->began_ns : segments->requested_ns;
    return !recording->is_suspended && has_passed(since_ns, segments->options.consumer_timeout_ms);
}

/* A request may be lying in the directory, made in time but not seen yet. */
static void time_out_after_last_poll(struct recording *recording, uint64_t polled_at_ns)
{
    struct segments *segments = &recording->segments;
    if (!segments->poll_asked_ns) {
        segments->poll_asked_ns = clock_now();
        directory_output_poll_now(recording->output);
    } else if (polled_at_ns >= segments->poll_asked_ns) {
        time_out(recording);
    }
}

static bool is_switch_due(const struct recording *recording, const struct directory_status *status)
{
    const struct segments *segments = &recording->segments;
    return segments->next_user ||
           (status->needs_switch && status->boundaries_passed == segments->switches) ||
           (!recording->is_suspended &&
            has_passed(segments->began_ns, segments->options.rotate_ms));
}

static void tend(struct recording *recording)
{
    struct segments *segments = &recording->segments;
    struct directory_status status = take_status(recording);
    rotate_signal_take_blocked(segments->options.rotate_signal);
    uint32_t signals = rotate_signal_count(segments->options.rotate_signal);
    segments->is_requested |= status.has_request || signals != segments->signals_seen;
    segments->signals_seen = signals;

    if (segments->is_requested) {
        answer_request(recording);
    } else if (is_timeout_due(recording)) {
        time_out_after_last_poll(recording, status.polled_at_ns);
    } else if (is_switch_due(recording, &status)) {
        wall_cut(clock_now());
        switch_unasked(recording);
    }
}

void segments_tend(uint64_t drained_ns)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (each->segments.is_used && each->stage == RECORDING_RUNNING) {
            if (drained_ns > each->segments.drained_ns) {
                each->segments.drained_ns = drained_ns;
            }
            tend(each);
        }
    }
}
