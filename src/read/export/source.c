#include "export/source.h"

#include "base/clock.h"
#include "text/quantity.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_CAVEATS = 20, CAVEAT_SIZE = 1024, DEFAULT_HZ = 250 };

static void add_note(struct export_source *source, const struct prof_event *note)
{
    if (source->caveats.count >= MAX_CAVEATS) {
        return;
    }
    struct short_text amount = {""};
    if (note->code == PROF_NOTE_GAP || note->code == PROF_NOTE_DISCARDED) {
        amount = duration_text(note->value * 1000);
    } else if (note->code == PROF_NOTE_SLOWER_RATE) {
        snprintf(amount.text, sizeof amount.text, "%" PRIu64 " Hz", note->value);
    }
    char caveat[CAVEAT_SIZE];
    snprintf(caveat, sizeof caveat, "%s%s%s%s%s", prof_event_code_text(note->type, note->code),
             *amount.text ? ": " : "", amount.text, *note->text ? ": " : "", note->text);
    table_add_text(&source->caveats, caveat);
}

static void finish(struct export_source *source)
{
    const struct prof_reader_summary *summary = prof_reader_summarize(source->reader);
    if (summary->damaged_bytes > 0 || summary->missing_chunks > 0) {
        char caveat[CAVEAT_SIZE];
        snprintf(caveat, sizeof caveat,
                 "part of the log is damaged (%s unreadable, %" PRIu64 " chunk%s missing)",
                 size_text(summary->damaged_bytes).text, summary->missing_chunks,
                 plural(summary->missing_chunks));
        table_add_text(&source->caveats, caveat);
    }
    if (source->from_ns == 0 && source->to_ns == 0) {
        source->from_ns = summary->totals->first_ns;
        source->to_ns = summary->totals->last_ns;
        /* A sample stands for the time before it. */
        int64_t period_ns = (int64_t)sampling_period_ns(prof_reader_recording(source->reader, 0));
        if (!source->is_wall && source->from_ns > period_ns) {
            source->from_ns -= period_ns;
        }
    }
}

const struct prof_event *source_next(struct export_source *source)
{
    for (;;) {
        const struct prof_event *event;
        int result = prof_reader_next(source->reader, &event);
        if (result == PROF_NEXT_AGAIN) {
            prof_reader_wait(source->reader, -1);
        } else if (result != PROF_NEXT_EVENT) {
            source->error = result;
            finish(source);
            return NULL;
        } else if (event->type == PROF_EVENT_NOTE) {
            add_note(source, event);
        } else if (event->stack && event->type != PROF_EVENT_OVERHEAD) {
            return event;
        }
    }
}

static void free_profile(void *profile)
{
    prof_profile_free(profile);
}

int source_load(prof_reader *reader, const char *group_by, prof_profile **profile)
{
    int error = prof_profile_load(reader, group_by, profile);
    pool_defer(free_profile, *profile);
    return error;
}

const char *source_title(const struct export_source *source)
{
    const struct prof_recording_info *first = prof_reader_recording(source->reader, 0);
    return first && *first->command ? first->command : "Profile";
}

uint64_t sampling_period_ns(const struct prof_recording_info *recording)
{
    bool has_rate = recording && recording->hz > 0 && recording->hz <= NS_PER_SECOND;
    return NS_PER_SECOND / (has_rate ? recording->hz : DEFAULT_HZ);
}
