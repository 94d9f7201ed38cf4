#include "export/source.h"

#include "base/clock.h"
#include "text/quantity.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_CAVEATS = 20, CAVEAT_SIZE = 1024, DEFAULT_HZ = 250 };

struct sentence note_sentence(const struct prof_event *note)
{
    struct sentence result;
    const char *meaning = prof_event_code_text(note->type, note->code);
    const char *colon = note->text[0] ? ": " : "";
    if (note->code == PROF_NOTE_SLOWER_RATE) {
        snprintf(result.text, sizeof result.text,
                 "sampled at %" PRIu64 " Hz, not at the %" PRIu32 " Hz asked for%s%s", note->value,
                 note->recording->hz, colon, note->text);
    } else if (note->code == PROF_NOTE_GAP || note->code == PROF_NOTE_DISCARDED) {
        snprintf(result.text, sizeof result.text, "%s for %s, up to %s%s%s", meaning,
                 duration_text(1000 * note->value).text, clock_text(note->time_ns).text, colon,
                 note->text);
    } else {
        bool is_repeated = note->code == PROF_NOTE_LEFT_OUT && note->value > 1;
        snprintf(result.text, sizeof result.text, is_repeated ? "%s (%" PRIu64 " runs)" : "%s",
                 note->text[0] ? note->text : meaning, note->value);
    }
    return result;
}

struct sentence heap_blind_spot(const prof_reader *reader)
{
    enum { NOTABLE_BYTES = 32 << 20 };
    const struct prof_totals *totals = prof_reader_summarize(reader)->totals;
    uint64_t live =
        totals->live_bytes > totals->most_live_bytes ? totals->live_bytes : totals->most_live_bytes;
    struct sentence result = {""};
    if (totals->most_resident_bytes && !live && !totals->allocation_samples) {
        snprintf(result.text, sizeof result.text,
                 "no allocation was seen. A program that allocates little needs a smaller "
                 "--heap-interval. One that links libprof must link prof-heap too, and a built-in "
                 "allocator or an arena must call prof_heap_allocated and prof_heap_freed");
    } else if (totals->most_anonymous_bytes / 2 > live + NOTABLE_BYTES / 2) {
        snprintf(result.text, sizeof result.text,
                 "up to %s was resident besides files, but at most %s was seen live. The rest is "
                 "free memory that the allocator keeps, or stacks, or dates from before the "
                 "recording, or comes from mmap; an arena can report its blocks with "
                 "prof_heap_allocated, and Python's is turned off by PYTHONMALLOC=malloc",
                 size_text(totals->most_anonymous_bytes).text, size_text(live).text);
    }
    return result;
}

struct sentence heap_loss_sentence(const struct prof_totals *totals, uint32_t reason)
{
    struct sentence result = {""};
    bool is_untracked = reason == PROF_LOSS_RING_FULL || reason == PROF_LOSS_NO_MEMORY;
    if (totals->lost_bytes[reason]) {
        snprintf(result.text, sizeof result.text, "%s of allocations: %s%s",
                 size_text(totals->lost_bytes[reason]).text,
                 prof_event_code_text(PROF_EVENT_ALLOCATION, reason),
                 is_untracked
                     ? ", so live memory may be short by as much; use a larger --heap-interval"
                     : "");
    }
    return result;
}

static void add_caveat(struct export_source *source, struct sentence sentence)
{
    if (sentence.text[0]) {
        table_add_text(&source->caveats, sentence.text);
    }
}

static void finish(struct export_source *source)
{
    const struct prof_reader_summary *summary = prof_reader_summarize(source->reader);
    add_caveat(source, heap_blind_spot(source->reader));
    source->advice = advisor_conclude(&source->advisor, source->reader);
    for (const struct advice *each = source->advice; each->weight; each++) {
        table_add_text(&source->caveats, each->text);
    }
    for (uint32_t reason = 0; reason < PROF_LOSS_NOT_COVERED; reason++) {
        add_caveat(source, heap_loss_sentence(summary->totals, reason));
    }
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
        if (source->metric == METRIC_CPU && source->from_ns > period_ns) {
            source->from_ns -= period_ns;
        }
    }
}

int reader_await_next(prof_reader *reader, const struct prof_event **event)
{
    int result;
    while ((result = prof_reader_next(reader, event)) == PROF_NEXT_AGAIN) {
        prof_reader_wait(reader, -1);
    }
    return result;
}

const struct prof_event *source_next(struct export_source *source)
{
    const struct prof_event *event;
    int result;
    while ((result = reader_await_next(source->reader, &event)) == PROF_NEXT_EVENT) {
        if (source->regions) {
            region_table_add(source->regions, event);
        }
        if (event->type == PROF_EVENT_NOTE && source->caveats.count < MAX_CAVEATS) {
            table_add_text(&source->caveats, note_sentence(event).text);
        } else if (event->type == PROF_EVENT_MEMORY) {
            source->readings = pool_reserve(source->readings, &source->reading_capacity,
                                            source->reading_count + 1, sizeof *source->readings);
            source->readings[source->reading_count++] = (struct memory_reading){
                event->recording, event->time_ns, event->resident_bytes, event->bytes};
        } else if (event->span || (event->stack && event->type != PROF_EVENT_OVERHEAD)) {
            if (event->stack && event->weight_ns) {
                advisor_add(&source->advisor, event->stack, event->weight_ns);
            }
            return event;
        }
    }
    source->error = result;
    finish(source);
    return NULL;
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
