#include "collector/boundaries.h"

#include "collector/cpu_accounting.h"
#include "collector/discovery.h"
#include "collector/heap.h"
#include "collector/sampling_rates.h"
#include "collector/span_harvest.h"
#include "recording/left_out.h"
#include "runtimes/jit_ranges.h"
#include "sampler/python_runtime.h"
#include "sampler/script_stack.h"
#include "waits/waits.h"

static bool settle_for(const struct recording *recording)
{
    bool needs_collector = recording_needs_cuts(recording) || recording->options.flags & PROF_HEAP;
    return (is_on_collector || !needs_collector) && accounting_settle();
}

/* Returns the moment of the boundary. */
static uint64_t cut_spans_for(const struct recording *recording)
{
    return recording->options.flags & PROF_SPANS ? spans_harvest() : clock_now();
}

bool boundary_begin(struct recording *recording)
{
    if (recording->state != RECORDING_STARTING) {
        return true;
    }
    if (!settle_for(recording)) {
        return false;
    }
    rates_publish_depth();
    jit_ranges_start_keeping();
    uint64_t now_ns = cut_spans_for(recording);
    if (recording->options.flags & PROF_WALL) {
        waits_begin(now_ns);
    }
    recording_mark_start(recording, now_ns);
    spans_apply();
    recording->missed_before = collector.run.timers.missed_and_ended;
    heap_begin(recording);
    rates_note_shortcomings(recording);
    discovery_note_shortcomings(recording);
    return true;
}

void boundaries_begin_all(void *unused)
{
    (void)unused;
    bool were_wanted = rate_for_new_threads() != 0;
    rates_review_quota();
    rates_apply(false);
    if (discovery_scan(were_wanted)) {
        rates_apply(false);
    }
    for (struct recording *each = recordings_first(); each; each = each->next) {
        boundary_begin(each);
    }
    collector.run.flush_at_ns = 0; /* so that the log has its header at once */
    discovery_expect_threads();
}

static void note_missing_python_frames(void)
{
    const char *text = python_runtime_shortcoming();
    for (struct recording *each = recordings_first(); each && text; each = each->next) {
        if (each->options.flags & PROF_PYTHON) {
            recording_note(each, SHORTCOMING_NO_PYTHON_FRAMES, 0, text);
        }
    }
}

void boundaries_write_posted_notes(void)
{
    note_missing_python_frames();
    left_out_write_notes();
    bool has_imbalance = script_take_imbalance();
    for (struct recording *each = recordings_first(); each && has_imbalance; each = each->next) {
        recording_note(each, SHORTCOMING_UNBALANCED_SCRIPT, 0,
                       "the runtime's shadow stack calls were unbalanced, so some samples may lack "
                       "script frames; match each pop with a push, and each yield with a resume");
    }
}

void boundaries_linger(void)
{
    collector.run.last_end_ns = clock_now();
    collector.run.has_lingering_timers = true;
}

bool boundary_end(struct recording *recording)
{
    if (!boundary_begin(recording) || recording->state != RECORDING_RUNNING ||
        !settle_for(recording)) {
        return false;
    }
    boundaries_write_posted_notes();
    rates_note_missed_threads(recording, true);
    if (recording->options.flags & PROF_HEAP) {
        heap_note_memory(true);
    }
    uint64_t now_ns = cut_spans_for(recording);
    if (recording->options.flags & PROF_SPANS) {
        spans_write_unfinished(recording, now_ns);
    }
    if (recording->options.flags & PROF_WALL) {
        waits_cut(now_ns);
    }
    recording_mark_end(recording, now_ns);
    spans_apply();
    rates_publish_depth();
    boundaries_linger();
    return true;
}

void boundaries_end_due(void)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (each->state == RECORDING_RUNNING && !each->end_reason) {
            each->end_reason = recording_limit_reached(each);
        }
        if (each->end_reason) {
            boundary_end(each);
        }
    }
}

void boundaries_write_ends(uint64_t drained_ns)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (each->state != RECORDING_ENDING || each->end_ns > drained_ns) {
            continue;
        }
        recording_write_end(each);
        if (!each->is_being_stopped) { /* or else whoever stops it writes the rest */
            each->output->kind->push(each->output);
            each->host_fd = each->enables ? each->host_fd : OWN_FD_NONE; /* it may be closed now */
        }
    }
}
