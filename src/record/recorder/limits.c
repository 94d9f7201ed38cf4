#include "recorder/limits.h"

#include "recorder/stages.h"

enum {
    END_CHUNK_SIZE = 512, /* with a header and a loss in it */
    NOTE_SIZE = 128 + LOG_MAX_NOTE,
};

static uint64_t deadline_of(const struct recording *recording)
{
    uint64_t limit_ms = recording->options.duration_limit_ms;
    return limit_ms ? recording->encoder.writer.header.start_monotonic_ns + ns_of_ms(limit_ms)
                    : NEVER;
}

void limits_begin(struct recording *recording)
{
    const struct prof_options *options = &recording->options;
    /* Waits cannot be cut at a time that has passed, so those recordings end with the next round.
     */
    if (!(options->flags & PROF_WALL)) {
        recording->end_ns = deadline_of(recording);
    }
    /* One event can bring any amount of definitions, so the output has the last word. */
    if (options->size_limit) {
        recording->output->byte_limit = options->size_limit - END_CHUNK_SIZE;
    }
}

bool limits_is_full(const struct recording *recording)
{
    const struct output *output = recording->output;
    uint64_t size = output->queued_bytes + recording->encoder.writer.size;
    return output->byte_limit && (output->is_at_limit || size + NOTE_SIZE >= output->byte_limit);
}

void limits_before_end(struct recording *recording)
{
    if (limits_is_full(recording)) {
        recording->end_reason = END_SIZE_LIMIT;
        encoder_flush(&recording->encoder); /* leaves nothing else for the last chunk */
    }
}

static void end_by_itself(struct recording *recording, enum end_reason reason)
{
    recording_mark_end(recording, reason);
    recording_write_end(recording);
    recording->output->kind->push(recording->output);
    if (!recording->enables) {
        recording->host_fd = OWN_FD_NONE; /* so the host may close it before prof_stop */
    }
}

void limits_enforce(uint64_t drained_ns)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (each->stage != RECORDING_RUNNING) {
            continue;
        }
        if (limits_is_full(each)) {
            end_by_itself(each, END_SIZE_LIMIT);
        } else if (drained_ns >= deadline_of(each)) {
            end_by_itself(each, END_DURATION_LIMIT);
        }
    }
}
