#include "recorder/stages.h"

#include "recorder/books.h"
#include "recorder/discovery.h"
#include "recorder/identity.h"
#include "recorder/limits.h"
#include "recorder/plan.h"
#include "recorder/runtimes.h"
#include "recorder/state.h"
#include "recorder/wall.h"
#include "sampler/context.h"

#include <string.h>

static uint64_t last_end_ns;

void recording_attach(struct recording *recording, const char *name, struct output *output)
{
    const struct prof_options *options = &recording->options;
    struct log_header header = {
        .hz = options->hz,
        .max_depth = options->max_depth,
        .flags = (options->flags & PROF_WALL ? HEADER_WALL : 0) |
                 (options->flags & PROF_THIS_THREAD ? HEADER_CHOSEN_THREADS : 0),
    };
    identity_fill_header(&header);
    if (name) {
        memcpy(header.name, name, name_length(name));
    }
    recording->output = output;
    encoder_init(&recording->encoder, &header, output_sink(output));
}

void recording_begin(struct recording *recording)
{
    if (recording->stage != RECORDING_STARTING) {
        return;
    }
    books_settle(true);
    plan_publish_depth();
    uint64_t start_ns = clock_now();
    struct log_header *header = &recording->encoder.writer.header;
    header->start_monotonic_ns = start_ns;
    header->start_unix_ns = clock_read(CLOCK_REALTIME);
    if (recording->options.flags & PROF_WALL) {
        wall_begin(start_ns);
    }
    recording->stage = RECORDING_RUNNING;
    recording->start_ns = start_ns;
    limits_begin(recording);
    plan_note_shortcomings(recording);
    discovery_note_shortcomings(recording);
}

void recording_mark_end(struct recording *recording, enum end_reason reason)
{
    recording_begin(recording);
    if (recording->stage != RECORDING_RUNNING) {
        return;
    }
    books_settle(true);
    runtimes_note_imbalance();
    plan_note_missed_threads(recording, true);
    uint64_t now_ns = clock_now();
    if (recording->options.flags & PROF_WALL) {
        wall_cut(now_ns);
    }
    recording->end_reason = now_ns < recording->end_ns ? reason : END_DURATION_LIMIT;
    recording->end_ns = now_ns < recording->end_ns ? now_ns : recording->end_ns;
    recording->stage = RECORDING_ENDING;
    plan_publish_depth();
    stages_note_end();
}

void recording_write_end(struct recording *recording)
{
    if (recording->stage == RECORDING_ENDING) {
        segments_before_end(recording);
        limits_before_end(recording);
        encoder_end(&recording->encoder, recording->end_ns, recording->end_reason);
        recording->stage = RECORDING_ENDED;
    }
}

int recording_close(struct recording *recording)
{
    if (recording->stage == RECORDING_ENDED) {
        struct output *output = recording->output;
        uint64_t deadline_ns = clock_now() + recording->options.stop_timeout_ms * NS_PER_MS;
        recording->stats.bytes = output->queued_bytes;
        recording->output = NULL;
        recording->stage = RECORDING_CLOSING;
        recorder_unlock();
        int result = output->kind->close(output, deadline_ns);
        recorder_lock();
        recording->result = result;
        recording->stage = RECORDING_CLOSED;
        recorder_announce_change();
    }
    while (recording->stage != RECORDING_CLOSED) {
        recorder_await_change();
    }
    return recording->result;
}

uint64_t stages_last_end_ns(void)
{
    return last_end_ns;
}

void stages_note_end(void)
{
    last_end_ns = clock_now();
}
