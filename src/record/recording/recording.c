#include "recording/recording.h"

#include "base/memory.h"
#include "recording/identity.h"
#include "recording/segments.h"
#include "recording/title.h"
#include "sampler/context.h"

#include <string.h>

enum { END_CHUNK_SIZE = 512 }; /* with a header and a loss in it */

/* It goes on in a forked child, where the parent's handles must match nothing. */
static uint64_t last_handle;

uint64_t recordings_new_handle(void)
{
    return ++last_handle;
}

static struct recording *find_in(const struct number_map *map, uint64_t key)
{
    return (struct recording *)(uintptr_t)number_map_get(map, key);
}

static void remove_from(struct number_map *map, uint64_t key, const struct recording *recording)
{
    if (find_in(map, key) == recording) {
        number_map_remove(map, key);
    }
    if (map->count == 0) {
        number_map_clear(map);
    }
}

struct recording *recording_find(uint64_t handle)
{
    return find_in(&recorder.recordings_by_handle, handle);
}

/* One that is being stopped keeps its entry until a newer one takes the descriptor. */
struct recording *recording_find_enabled(int fd)
{
    struct recording *recording = find_in(&recorder.recordings_by_fd, (uint64_t)fd);
    return recording && recording->enables ? recording : NULL;
}

struct recording *recording_create(const struct prof_options *options, int enabled_fd)
{
    struct recording *recording = memory_alloc(sizeof *recording);
    if (!recording) {
        return NULL;
    }
    recording->handle = recordings_new_handle();
    recording->options = *options;
    recording->options.name = NULL;
    recording->start_ns = NEVER;
    recording->end_ns = NEVER;
    recording->host_fd = OWN_FD_NONE;
    recording->enabled_fd = enabled_fd;
    recording->enables = enabled_fd >= 0;
    recording->next = recorder.recordings;
    recording->link = &recorder.recordings;
    if (recording->next) {
        recording->next->link = &recording->next;
    }
    recorder.recordings = recording;
    demand_enter(recording);
    if (!number_map_put(&recorder.recordings_by_handle, recording->handle, (uintptr_t)recording) ||
        (enabled_fd >= 0 &&
         !number_map_put(&recorder.recordings_by_fd, (uint64_t)enabled_fd, (uintptr_t)recording))) {
        recording_destroy(recording);
        return NULL;
    }
    return recording;
}

void recording_attach(struct recording *recording, const char *name, struct output *output)
{
    struct prof_options options = recording->options;
    options.name = name;
    struct log_header header = {0};
    identity_fill_header(&header, &options, recording->handle);
    recording->output = output;
    encoder_init(&recording->encoder, &header, output_sink(output));
}

static void advance(struct recording *recording, enum recording_state next)
{
    assert(recorder_is_locked() && recording->state + 1 == next);
    demand_withdraw(recording);
    recording->state = next;
    demand_enter(recording);
}

void recording_suspend(struct recording *recording, bool is_suspended)
{
    demand_withdraw(recording);
    recording->is_suspended = is_suspended;
    demand_enter(recording);
}

static uint64_t deadline_of(const struct recording *recording)
{
    uint64_t limit_ms = recording->options.duration_limit_ms;
    return limit_ms ? recording->encoder.writer.header.start_monotonic_ns + ns_of_ms(limit_ms)
                    : NEVER;
}

void recording_mark_start(struct recording *recording, uint64_t now_ns)
{
    advance(recording, RECORDING_RUNNING);
    recording->start_ns = now_ns;
    recording->encoder.writer.header.start_monotonic_ns = now_ns;
    recording->encoder.writer.header.start_unix_ns = clock_read(CLOCK_REALTIME);
    if (!recording_needs_cuts(recording)) { /* or else it ends with the next round */
        recording->end_ns = deadline_of(recording);
    }
    /* One event can bring any amount of definitions, so the output has the last word. */
    if (recording->options.size_limit) {
        recording->output->byte_limit = recording->options.size_limit - END_CHUNK_SIZE;
    }
}

uint64_t recordings_next_deadline_ns(void)
{
    uint64_t next_ns = NEVER;
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (each->state == RECORDING_RUNNING && !each->end_reason && deadline_of(each) < next_ns) {
            next_ns = deadline_of(each);
        }
    }
    return next_ns;
}

enum end_reason recording_limit_reached(const struct recording *recording)
{
    if (recording_is_full(recording)) {
        return END_SIZE_LIMIT;
    }
    return clock_now() >= deadline_of(recording) ? END_DURATION_LIMIT : 0;
}

void recording_mark_end(struct recording *recording, uint64_t now_ns)
{
    assert(recording->end_reason);
    advance(recording, RECORDING_ENDING);
    if (now_ns < recording->end_ns) {
        recording->end_ns = now_ns;
    } else {
        recording->end_reason = END_DURATION_LIMIT;
    }
}

void recording_write_end(struct recording *recording)
{
    segments_before_end(recording);
    if (recording_is_full(recording)) {
        recording->end_reason = END_SIZE_LIMIT;
        encoder_flush(&recording->encoder); /* leaves nothing else for the last chunk */
    }
    encoder_end(&recording->encoder, recording->end_ns, recording->end_reason);
    advance(recording, RECORDING_ENDED);
}

void recording_close(struct recording *recording)
{
    struct output *output = recording->output;
    uint64_t deadline_ns = clock_now() + recording->options.stop_timeout_ms * NS_PER_MS;
    recording->stats.bytes = output->queued_bytes;
    recording->output = NULL;
    advance(recording, RECORDING_CLOSING);
    recorder_unlock();
    int result = output->kind->close(output, deadline_ns);
    recorder_lock();
    recording->result = result;
    advance(recording, RECORDING_CLOSED);
    recorder_announce_change();
}

void recording_destroy(struct recording *recording)
{
    assert(!recording->output);
    demand_withdraw(recording);
    *recording->link = recording->next;
    if (recording->next) {
        recording->next->link = recording->link;
    }
    remove_from(&recorder.recordings_by_handle, recording->handle, recording);
    remove_from(&recorder.recordings_by_fd, (uint64_t)recording->enabled_fd, recording);
    encoder_release(&recording->encoder);
    number_map_clear(&recording->members);
    memory_free(recording, sizeof *recording);
}

bool recordings_take_events(void)
{
    const struct recording *each = recordings_first();
    while (each && !recording_takes_events(each)) {
        each = each->next;
    }
    return each != NULL;
}

bool recording_covers(const struct recording *recording, const struct thread *thread)
{
    if (recording->is_suspended) {
        return false;
    }
    if (!(recording->options.flags & PROF_THIS_THREAD)) {
        return true;
    }
    return thread && number_map_get(&recording->members, thread->log.serial);
}

static void count_event(struct prof_recording_stats *stats, const struct log_event *event)
{
    uint64_t weight_ns = event->weight_us * NS_PER_US;
    if (event->type == RECORD_SAMPLE) {
        stats->samples++;
        stats->sampled_ns += weight_ns;
    } else if (event->type == RECORD_OVERHEAD) {
        stats->overhead_ns += weight_ns;
    } else if (event->type == RECORD_LOSS && event->loss.reason >= LOSS_FIRST_UNSAMPLED) {
        stats->unsampled_ns += weight_ns;
    } else if (event->type == RECORD_LOSS) {
        stats->lost_samples += event->loss.samples;
        stats->lost_ns += weight_ns;
    }
}

static bool takes_time(const struct recording *recording, uint64_t time_ns)
{
    return recording_takes_events(recording) && time_ns >= recording->start_ns &&
           time_ns <= recording->end_ns && !recording->is_suspended &&
           !recording_is_full(recording);
}

static bool wants(const struct recording *recording, const struct thread *thread,
                  const struct log_event *event)
{
    bool is_about_waiting = event->type == RECORD_WAIT || event->type == RECORD_THREAD_END;
    return takes_time(recording, event->time_ns) &&
           (!is_about_waiting || recording->options.flags & PROF_WALL) &&
           (event->type == RECORD_OVERHEAD || recording_covers(recording, thread));
}

struct log_event recording_cut_stack(const struct recording *recording,
                                     const struct log_event *event)
{
    struct log_event cut = *event;
    if (cut.stack.depth > recording->options.max_depth) {
        cut.stack.depth = recording->options.max_depth;
        cut.stack.is_truncated = true;
    }
    if (!(recording->options.flags & PROF_SPANS)) {
        cut.context.span_ids = NULL;
    }
    return cut;
}

void recording_write(struct recording *recording, const struct log_event *event)
{
    struct log_event cut = recording_cut_stack(recording, event);
    count_event(&recording->stats, &cut);
    encoder_add(&recording->encoder, &cut);
    segments_after_event(recording);
}

static uint64_t take_number(struct thread *thread, enum record_type type)
{
    if (!thread) {
        return ++recorder.process_event_count;
    }
    if (type == RECORD_THREAD_END) {
        return 0;
    }
    return type == RECORD_WAIT ? thread->wait_number++ : thread->event_number++;
}

void recordings_deliver(struct thread *thread, struct log_event *event)
{
    assert(recorder_is_locked());
    bool is_numbered = false;
    event->thread = thread ? &thread->log : NULL;
    for (struct recording *recording = recorder.recordings; recording;
         recording = recording->next) {
        if (!wants(recording, thread, event)) {
            continue;
        }
        if (!is_numbered) {
            event->number = take_number(thread, event->type);
            is_numbered = true;
        }
        recording_write(recording, event);
    }
}

static bool wants_span(const struct recording *recording, const struct log_event *event)
{
    bool is_too_short = event->type == RECORD_SPAN && !event->span.flags &&
                        event->span.length_ns < recording_span_threshold_ns(recording);
    bool is_covered = !(recording->options.flags & PROF_THIS_THREAD) ||
                      (event->thread && number_map_get(&recording->members, event->thread->serial));
    return recording->options.flags & PROF_SPANS && !is_too_short && is_covered &&
           takes_time(recording, event->time_ns);
}

void recordings_deliver_span(struct log_event *event, const struct recording *only)
{
    assert(recorder_is_locked());
    for (struct recording *each = recorder.recordings; each; each = each->next) {
        if ((!only || each == only) && wants_span(each, event)) {
            event->number = event->number ? event->number : ++recorder.span_event_count;
            event->counts.threshold_us = recording_span_threshold_ns(each) / NS_PER_US;
            recording_write(each, event);
        }
    }
}

void recording_note(struct recording *recording, enum shortcoming shortcoming, uint64_t rate,
                    const char *text)
{
    if (recording->state != RECORDING_RUNNING || recording->notes_given >> shortcoming & 1) {
        return;
    }
    recording->notes_given |= 1U << shortcoming;
    struct log_event note = {
        .type = RECORD_NOTE,
        .time_ns = clock_now(),
        .note = {rate ? NOTE_SLOWER_RATE : NOTE_MISSING_ABILITY, rate, text},
    };
    encoder_add(&recording->encoder, &note);
}

void recordings_follow_title(void)
{
    if (!title_refresh()) {
        return;
    }
    for (struct recording *each = recorder.recordings; each; each = each->next) {
        if (recording_takes_events(each) && !recording_is_full(each)) {
            encoder_set_title(&each->encoder, title_text());
        }
    }
}

void recordings_flush(void)
{
    for (struct recording *recording = recorder.recordings; recording;
         recording = recording->next) {
        if (recording->state != RECORDING_RUNNING) {
            continue;
        }
        encoder_flush(&recording->encoder);
        if (ring_used(&recording->output->queue)) {
            recording->output->kind->push(recording->output);
        }
    }
}
