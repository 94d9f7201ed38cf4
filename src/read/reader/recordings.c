#include "reader/decoder.h"

#include "base/clock.h"
#include "reader/totals.h"
#include "text/quantity.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

static const struct prof_totals no_totals;

static struct recording *add_recording(struct decoder *decoder, uint64_t id)
{
    /* It goes in the store, because profiles may refer to it after the reader is gone. */
    struct recording *recording = arena_alloc(&decoder->store->arena, sizeof *recording);
    if (!recording || !list_push(&decoder->recordings, recording) ||
        !pointer_map_put(&decoder->recordings_by_id, id, recording)) {
        return NULL;
    }
    recording->info = (struct prof_recording_info){
        .number = (uint32_t)decoder->recordings.count,
        .id = id,
        .name = "",
        .command = "",
        .program = "",
        .title = "",
        .process_key = id,
        .totals = &no_totals,
    };
    return recording;
}

static void report_holes(struct decoder *decoder, struct recording *recording)
{
    uint64_t holes = range_set_holes(&recording->chunks);
    if (holes <= recording->reported_holes || !recording->is_taken) {
        return;
    }
    uint64_t count = holes - recording->reported_holes;
    recording->reported_holes = holes;
    recording->holes_before_header = 0;
    decoder->reporter->summary.missing_chunks += count;
    report_warning(decoder->reporter, "recording %" PRIu32 " lacks %" PRIu64 " chunk%s",
                   recording->info.number, count, plural(count));
}

int recording_admit_chunk(struct decoder *decoder, const struct chunk *chunk, bool *is_new)
{
    struct recording *recording = pointer_map_get(&decoder->recordings_by_id, chunk->recording_id);
    if (!recording && !(recording = add_recording(decoder, chunk->recording_id))) {
        return fail_no_memory();
    }
    uint64_t holes_before = range_set_holes(&recording->chunks);
    int added = range_set_add(&recording->chunks, chunk->number);
    *is_new = added > 0;
    if (!*is_new) {
        return added;
    }
    /* Segments may be given in any order, so a gap before a header is judged at the end. */
    bool may_start_segment = chunk->size > 0 && chunk->payload[0] == RECORD_HEADER;
    uint64_t holes = range_set_holes(&recording->chunks);
    if (may_start_segment) {
        recording->holes_before_header = holes > holes_before ? holes - holes_before : 0;
    } else if (holes > holes_before) {
        report_holes(decoder, recording);
    }
    decoder->cursor.recording = recording;
    decoder->next_to_close = 0;
    if (!recording->has_ended) {
        recording->is_open = true;
        recording->origin = chunk->origin;
    }
    if (!recording->has_ended && chunk->number == recording->chunks.highest.last) {
        recording->info.end_reason = PROF_END_NONE;
    }
    return 0;
}

static const char *store_field(struct store *store, struct fields bytes)
{
    return store_bytes(store, (const char *)bytes.at, fields_left(&bytes));
}

static const char *program_of(struct store *store, const char *command)
{
    size_t size = strcspn(command, " ");
    const char *slash = memrchr(command, '/', size);
    const char *start = slash ? slash + 1 : command;
    return store_bytes(store, start, size - (size_t)(start - command));
}

static void parse_header(struct fields *fields, struct prof_recording_info *info)
{
    info->minor_version = field_u32(fields);
    info->process_key = field_number(fields);
    info->pid = field_u32(fields);
    info->parent_pid = field_u32(fields);
    info->start_monotonic_ns = (int64_t)field_up_to(fields, INT64_MAX);
    info->start_ns = (int64_t)field_up_to(fields, INT64_MAX);
    info->hz = field_u32(fields);
    info->tick_ns = field_u32(fields);
    uint64_t flags = field_number(fields);
    info->is_wall = flags & HEADER_WALL;
    info->has_spans = flags & HEADER_SPANS;
    info->is_chosen_threads = flags & HEADER_CHOSEN_THREADS;
    info->is_outside = flags & HEADER_OUTSIDE;
    info->has_heap = flags & HEADER_HEAP;
    info->has_modes = flags & HEADER_MODES;
    info->max_depth = field_u32(fields);
    info->machine = field_u32(fields);
}

static int apply_header(struct decoder *decoder, struct recording *recording)
{
    const struct prof_recording_info *info = &recording->info;
    bool is_in_view = (info->is_wall || !(decoder->flags & PROF_READ_WALL)) &&
                      (info->has_heap || !(decoder->flags & HEAP_METRICS));
    bool passes_filters = filter_takes_recording(decoder->filter, info);
    decoder->has_metric |= is_in_view && passes_filters;
    decoder->spans.has_recording |= info->has_spans && passes_filters;
    is_in_view &= info->has_spans || !decoder->filter->has_slower_than;
    decoder->has_matching_recording |= passes_filters;
    decoder->has_outside_recording |= passes_filters && info->is_outside;
    bool only_has_note = info->has_header && !info->max_depth; /* of a program that was left out */
    recording->is_taken |=
        passes_filters && (is_in_view || (only_has_note && decoder->flags & HEAP_METRICS));
    return thread_entry_fill(decoder, &recording->process, 0, 0, decoder->store->empty_text);
}

int recording_read_header(struct decoder *decoder, struct fields *fields)
{
    struct recording *recording = decoder->cursor.recording;
    struct prof_recording_info info = recording->info;
    parse_header(fields, &info);
    struct fields name = field_bytes(fields);
    struct fields command = field_bytes(fields);
    struct fields title = field_bytes(fields);
    if (fields->is_bad) {
        return DECODED_MALFORMED;
    }
    if (!(info.title = store_field(decoder->store, title))) {
        return fail_no_memory();
    }
    if (recording->info.has_header) {
        const struct prof_recording_info *first = &recording->info;
        bool is_same = info.process_key == first->process_key && info.pid == first->pid &&
                       info.start_ns == first->start_ns && info.is_wall == first->is_wall;
        recording->info.title = is_same ? info.title : first->title;
        return is_same ? DECODED_NOTHING : DECODED_MALFORMED;
    }
    info.name = store_field(decoder->store, name);
    info.command = store_field(decoder->store, command);
    info.program = info.command ? program_of(decoder->store, info.command) : NULL;
    if (!info.name || !info.program) {
        return fail_no_memory();
    }
    info.has_header = true;
    info.end_ns = info.start_ns;
    recording->info = info;
    filter_set_origin(decoder->filter, decoder->reporter, info.start_ns, info.start_ns);
    return apply_header(decoder, recording);
}

int recording_assume_header(struct decoder *decoder)
{
    struct recording *recording = decoder->cursor.recording;
    report_warning(decoder->reporter,
                   "%s: the header of recording %" PRIu32
                   " is missing, so its process and start time are unknown",
                   decoder->cursor.chunk.input_name, recording->info.number);
    return apply_header(decoder, recording);
}

void event_reset(struct decoder *decoder, const struct recording *recording,
                 enum prof_event_type type, int64_t time_ns)
{
    struct prof_event *event = &decoder->event;
    *event = decoder->blank_event;
    event->type = type;
    event->time_ns = time_ns;
    event->recording = &recording->info;
    event->thread = recording->process.info;
    event->tags = &decoder->no_context.tags;
    decoder->event_context = &decoder->no_context;
    decoder->is_repeat = false;
}

int recording_count_event(struct decoder *decoder, struct recording *recording)
{
    if (!recording->totals) {
        recording->totals = arena_alloc(&decoder->store->arena, sizeof *recording->totals);
        if (!recording->totals) {
            return fail_no_memory();
        }
        recording->info.totals = recording->totals;
    }
    return totals_add(recording->totals, &decoder->event);
}

int recording_begin(struct decoder *decoder)
{
    struct recording *recording = decoder->cursor.recording;
    if (!list_push(&decoder->taken_recordings, recording)) {
        return fail_no_memory();
    }
    recording->has_begun = true;
    decoder->reporter->summary.recordings++;
    event_reset(decoder, recording, PROF_EVENT_BEGIN, recording->info.start_ns);
    return DECODED_EVENT;
}

static int give_end(struct decoder *decoder, struct recording *recording)
{
    recording->is_open = false;
    if (!recording->has_begun) {
        return DECODED_NOTHING;
    }
    event_reset(decoder, recording, PROF_EVENT_END, recording->info.end_ns);
    decoder->event.code = recording->info.end_reason;
    return DECODED_EVENT;
}

int recording_end(struct decoder *decoder, uint32_t reason, int64_t time_ns)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    struct recording *recording = cursor->recording;
    epoch_discard(decoder, recording);
    cursor->has_tables = false;
    if (recording->has_ended) {
        return DECODED_NOTHING;
    }
    if (time_ns > recording->info.end_ns) {
        recording->info.end_ns = time_ns;
    }
    bool is_known = reason >= END_STOPPED && reason <= END_SEGMENT;
    recording->info.end_reason = is_known ? (enum prof_end_reason)reason : PROF_END_STOPPED;
    recording->has_ended = reason != END_SEGMENT;
    return recording->has_ended ? give_end(decoder, recording) : DECODED_NOTHING;
}

int recordings_close_next(struct decoder *decoder)
{
    while (decoder->next_to_close < decoder->taken_recordings.count) {
        struct recording *recording = decoder->taken_recordings.items[decoder->next_to_close++];
        if (recording->is_open) {
            return give_end(decoder, recording);
        }
    }
    return DECODED_NOTHING;
}

/* A listing can fall between two segments of a recording that is running. */
static bool may_be_switching(const struct decoder *decoder, const struct prof_recording_info *info)
{
    return info->end_ns > decoder->began_ns - (int64_t)NS_PER_SECOND && info->pid &&
           info->pid <= INT32_MAX && (kill((pid_t)info->pid, 0) == 0 || errno == EPERM);
}

/* Whether it stops where more of it should have been read. */
static bool breaks_off(const struct decoder *decoder, const struct recording *recording)
{
    const struct prof_recording_info *info = &recording->info;
    if (!recording->is_open) {
        return false;
    }
    if (info->end_reason == PROF_END_NONE) {
        return !recording->origin.has_writer;
    }
    return info->end_ns < decoder->filter->to_ns &&
           !(recording->origin.is_in_directory && may_be_switching(decoder, info));
}

struct culprits {
    uint64_t count;
    uint32_t first_number;
};

static void warn_of(struct reporter *reporter, struct culprits culprits, const char *of_one,
                    const char *of_many)
{
    if (culprits.count == 1) {
        report_warning(reporter, "recording %" PRIu32 " %s", culprits.first_number, of_one);
    } else if (culprits.count > 1) {
        report_warning(reporter, "recording %" PRIu32 " and %" PRIu64 " more %s",
                       culprits.first_number, culprits.count - 1, of_many);
    }
}

/* There is no warning where the user has chosen an open segment, or one out of many. */
void recordings_report_incomplete(struct decoder *decoder)
{
    struct reporter *reporter = decoder->reporter;
    struct culprits cut = {0};
    struct culprits discontinued = {0};
    for (size_t i = 0; i < decoder->taken_recordings.count; i++) {
        struct recording *recording = decoder->taken_recordings.items[i];
        report_holes(decoder, recording);
        if (!breaks_off(decoder, recording)) {
            continue;
        }
        reporter->summary.unfinished_recordings++;
        bool is_cut = recording->info.end_reason == PROF_END_NONE;
        struct culprits *culprits = is_cut ? &cut : &discontinued;
        bool warns =
            is_cut ? !recording->origin.is_open_segment : recording->origin.is_in_directory;
        if (warns && culprits->count++ == 0) {
            culprits->first_number = recording->info.number;
        }
    }
    warn_of(reporter, cut, "has no end: it was cut short, or is still running",
            "have no end: they were cut short, or are still running");
    warn_of(reporter, discontinued,
            "stops at a segment's end: the rest was never written, or has been taken away",
            "stop at a segment's end: the rest was never written, or has been taken away");
}
