#include "recorder/recording.h"

#include "base/memory.h"
#include "recorder/limits.h"

#include <string.h>

static struct recording *recordings;
static uint64_t
    last_handle; /* goes on in a forked child, where the parent's handles match nothing */
static uint64_t process_event_count;

struct recording *recordings_first(void)
{
    return recordings;
}

uint64_t recordings_new_handle(void)
{
    return ++last_handle;
}

struct recording *recording_create(const struct prof_options *options)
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
    recording->missed_before = threads_missed_and_ended();
    recording->next = recordings;
    recordings = recording;
    return recording;
}

void recording_destroy(struct recording *recording)
{
    struct recording **link = &recordings;
    while (*link && *link != recording) {
        link = &(*link)->next;
    }
    *link = recording->next;
    encoder_release(&recording->encoder);
    number_map_clear(&recording->members);
    memory_free(recording, sizeof *recording);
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

static bool wants(const struct recording *recording, const struct thread *thread,
                  const struct log_event *event)
{
    bool is_about_waiting = event->type == RECORD_WAIT || event->type == RECORD_THREAD_END;
    return recording_takes_events(recording) && event->time_ns >= recording->start_ns &&
           event->time_ns <= recording->end_ns && !recording->is_suspended &&
           !limits_is_full(recording) &&
           (!is_about_waiting || recording->options.flags & PROF_WALL) &&
           (event->type == RECORD_OVERHEAD || recording_covers(recording, thread));
}

void recording_write(struct recording *recording, const struct log_event *event)
{
    struct log_event cut = *event;
    if (cut.stack.depth > recording->options.max_depth) {
        cut.stack.depth = recording->options.max_depth;
        cut.stack.is_truncated = true;
    }
    count_event(&recording->stats, &cut);
    encoder_add(&recording->encoder, &cut);
    segments_after_event(recording);
}

static uint64_t take_number(struct thread *thread, enum record_type type)
{
    if (!thread) {
        return ++process_event_count;
    }
    if (type == RECORD_THREAD_END) {
        return 0;
    }
    return type == RECORD_WAIT ? thread->wait_number++ : thread->event_number++;
}

void recordings_deliver(struct thread *thread, struct log_event *event)
{
    bool is_numbered = false;
    event->thread = thread ? &thread->log : NULL;
    for (struct recording *recording = recordings; recording; recording = recording->next) {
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

void recording_note(struct recording *recording, enum shortcoming shortcoming, uint64_t rate,
                    const char *text)
{
    if (recording->stage != RECORDING_RUNNING || recording->notes_given >> shortcoming & 1) {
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

void recordings_flush(void)
{
    for (struct recording *recording = recordings; recording; recording = recording->next) {
        if (recording->stage != RECORDING_RUNNING) {
            continue;
        }
        encoder_flush(&recording->encoder);
        if (ring_used(&recording->output->queue)) {
            recording->output->kind->push(recording->output);
        }
    }
}

void recordings_reset_after_fork(void)
{
    recordings = NULL;
}
