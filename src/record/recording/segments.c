#include "recording/segments.h"

#include <errno.h>

void segments_begin(struct segments *segments, const struct prof_directory_options *options)
{
    uint64_t now_ns = clock_now();
    *segments = (struct segments){
        .is_used = true,
        .options = *options,
        .began_ns = now_ns,
        .next_start_ns = now_ns,
        .requested_ns = now_ns,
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

bool segments_switch(struct recording *recording, bool is_discarded)
{
    struct segments *segments = &recording->segments;
    struct segment_boundary boundary = {clock_now(), segments->next_start_ns, is_discarded,
                                        segments->next_user};
    if (recording_is_full(recording) || !directory_output_announce(recording->output, &boundary)) {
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

void segments_switch_unasked(struct recording *recording)
{
    const struct segments *segments = &recording->segments;
    segments_switch(recording,
                    segments->is_overdue && segments->options.on_timeout == PROF_KEEP_NEWEST);
}

void segments_after_event(struct recording *recording)
{
    const struct segments *segments = &recording->segments;
    uint64_t size = recording->output->queued_bytes + recording->encoder.writer.size;
    if (segments->is_used && recording->state == RECORDING_RUNNING &&
        size - segments->began_at_bytes >= segments->options.rotate_bytes) {
        segments_switch_unasked(recording);
    }
}

void segments_note_gap(struct recording *recording, uint64_t to_ns)
{
    note_span(recording, NOTE_GAP, recording->segments.missing_since_ns, to_ns,
              "sampling was paused, as no switch was requested in time");
}

struct directory_status segments_take_status(struct recording *recording)
{
    struct directory_status status = directory_output_take_status(recording->output);
    if (status.dropped_cause) {
        struct log_event note = directory_status_note(&status);
        encoder_add(&recording->encoder, &note);
        encoder_flush(&recording->encoder); /* before this segment can meet the same end */
        recording->output->kind->push(recording->output);
    }
    return status;
}

void segments_before_end(struct recording *recording)
{
    if (recording->segments.is_used) {
        segments_take_status(recording);
    }
    if (recording->is_suspended) {
        segments_note_gap(recording, recording->end_ns);
    }
}
