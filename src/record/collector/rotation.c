#include "collector/rotation.h"

#include "collector/boundaries.h"
#include "collector/cpu_accounting.h"
#include "collector/rotate_signal.h"
#include "collector/sampling_rates.h"
#include "collector/span_harvest.h"
#include "recording/segments.h"
#include "waits/waits.h"

#define INTERVAL_PER_THREAD_NS (20 * NS_PER_US)

static void suspend(struct recording *recording)
{
    accounting_settle();
    waits_cut(spans_harvest());
    recording_suspend(recording, true);
    recording->segments.missing_since_ns = clock_now();
    rates_apply(true);
}

static void resume(struct recording *recording)
{
    accounting_settle();
    spans_harvest();
    recording->start_ns = clock_now(); /* the rings may hold other recordings' samples of the gap */
    waits_cut(recording->start_ns);
    recording_suspend(recording, false);
    waits_begin(recording->start_ns);
    segments_note_gap(recording, recording->start_ns);
    boundaries_begin_all(NULL);
}

static void update_next_start(struct recording *recording, uint64_t drained_ns)
{
    struct segments *segments = &recording->segments;
    uint64_t next_start_ns = waits_reported_until_ns(drained_ns);
    segments->next_start_known_ns = drained_ns;
    if (next_start_ns > segments->next_start_ns) {
        segments->next_start_ns = next_start_ns;
    }
}

static void cut_waits_and_spans(struct recording *recording, uint64_t drained_ns)
{
    waits_cut(spans_harvest());
    update_next_start(recording, drained_ns);
}

static void time_out(struct recording *recording, uint64_t drained_ns)
{
    struct segments *segments = &recording->segments;
    if (!segments->is_overdue) {
        segments->is_overdue = true;
        segments->missing_since_ns = segments->began_ns;
    }
    if (segments->options.on_timeout == PROF_PAUSE_SAMPLING) {
        suspend(recording);
    }
    cut_waits_and_spans(recording, drained_ns);
    segments_switch_unasked(recording);
}

static void answer_request(struct recording *recording, uint64_t drained_ns)
{
    struct segments *segments = &recording->segments;
    segments->requested_ns = clock_now();
    segments->is_overdue = false;
    if (recording->is_suspended) {
        resume(recording);
    }
    cut_waits_and_spans(recording, drained_ns);
    segments->is_requested = !segments_switch(recording, false);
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
static void time_out_after_last_poll(struct recording *recording, uint64_t polled_at_ns,
                                     uint64_t drained_ns)
{
    struct segments *segments = &recording->segments;
    if (!segments->poll_asked_ns) {
        segments->poll_asked_ns = clock_now();
        directory_output_poll_now(recording->output);
    } else if (polled_at_ns >= segments->poll_asked_ns) {
        time_out(recording, drained_ns);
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

static void tend(struct recording *recording, uint64_t drained_ns)
{
    struct segments *segments = &recording->segments;
    struct directory_status status = segments_take_status(recording);
    rotate_signal_take_blocked(segments->options.rotate_signal);
    uint32_t signals = rotate_signal_count(segments->options.rotate_signal);
    segments->is_requested |= status.has_request || signals != segments->signals_seen;
    segments->signals_seen = signals;

    if (segments->is_requested) {
        answer_request(recording, drained_ns);
    } else if (is_timeout_due(recording)) {
        time_out_after_last_poll(recording, status.polled_at_ns, drained_ns);
    } else if (is_switch_due(recording, &status)) {
        cut_waits_and_spans(recording, drained_ns);
        segments_switch_unasked(recording);
    }
}

void rotation_tend(uint64_t drained_ns)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        struct segments *segments = &each->segments;
        if (!segments->is_used || each->state != RECORDING_RUNNING) {
            continue;
        }
        /* A switch by size can come with any event, and needs to know this. */
        if (drained_ns > segments->next_start_known_ns + threads_count() * INTERVAL_PER_THREAD_NS) {
            update_next_start(each, drained_ns);
        }
        tend(each, drained_ns);
    }
}
