#include "reader/decoder.h"

#include "reader/totals.h"

#include <inttypes.h>
#include <string.h>

/* Some 70 years. Within it, no sum of a few times in nanoseconds overflows. */
#define MAX_MICROSECONDS (INT64_C(1) << 51)

int event_read_select(struct decoder *decoder, struct fields *fields)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    const struct epoch *epoch = cursor->recording->epoch;
    uint64_t thread = field_number(fields);
    cursor->event_number = field_number(fields);
    uint64_t context = field_number(fields);
    cursor->thread =
        thread ? epoch_find(epoch, TABLE_THREADS, thread) : &cursor->recording->process;
    cursor->context = context ? epoch_find(epoch, TABLE_CONTEXTS, context) : &decoder->no_context;
    return fields->is_bad ? DECODED_MALFORMED : DECODED_NOTHING;
}

static uint64_t take_duration_ns(struct fields *fields)
{
    return 1000 * field_up_to(fields, MAX_MICROSECONDS);
}

static int64_t take_time_ns(struct chunk_cursor *cursor, struct fields *fields)
{
    int64_t time_ns = 0;
    cursor->time_us += zigzag_decode(field_up_to(fields, 2 * MAX_MICROSECONDS));
    if (cursor->time_us > MAX_MICROSECONDS || cursor->time_us < -MAX_MICROSECONDS ||
        __builtin_add_overflow(cursor->recording->info.start_ns, 1000 * cursor->time_us,
                               &time_ns)) {
        fields_reject(fields);
    }
    return time_ns;
}

/* Returns the id of the event's stack. */
static uint64_t take_sample(struct chunk_cursor *cursor, struct fields *fields,
                            struct prof_event *event)
{
    uint64_t stack_id = field_number(fields);
    uint64_t weight_ns = take_duration_ns(fields);
    if (weight_ns) {
        cursor->sample_weight_ns = weight_ns;
    }
    event->cpu_ns = cursor->sample_weight_ns;
    event->samples = 1;
    bool is_in_kernel = field_number(fields);
    if (cursor->recording->info.has_modes) {
        event->mode = is_in_kernel ? PROF_MODE_KERNEL : PROF_MODE_USER;
    }
    return stack_id;
}

static uint64_t take_wait(struct fields *fields, struct prof_event *event)
{
    uint64_t stack_id = field_number(fields);
    event->wait_ns = take_duration_ns(fields);
    event->code = field_u32(fields);
    event->age_ns = take_duration_ns(fields);
    event->holder_tid = field_u32(fields);
    event->lock_address = field_number(fields);
    event->is_on_disk = field_number(fields);
    return stack_id;
}

static void take_loss(struct fields *fields, struct prof_event *event)
{
    event->cpu_ns = take_duration_ns(fields);
    uint64_t reason = field_number(fields);
    event->code = reason < PROF_LOSS_REASONS ? (uint32_t)reason : PROF_LOSS_REASONS - 1;
    bool is_in_kernel = reason == LOSS_IN_KERNEL || reason == LOSS_KERNEL_TIME;
    event->mode = is_in_kernel ? PROF_MODE_KERNEL : PROF_MODE_UNKNOWN;
    event->samples = field_up_to(fields, MAX_MICROSECONDS);
    event->wait_ns = take_duration_ns(fields);
}

static int set_marker(struct decoder *decoder, enum marker marker)
{
    decoder->event.stack = store_marker(decoder->store, marker);
    return decoder->event.stack ? 0 : fail_no_memory();
}

static int turn_into_loss(struct decoder *decoder)
{
    struct recording *recording = decoder->cursor.recording;
    if (!recording->has_reported_unknown_ids) {
        recording->has_reported_unknown_ids = true;
        report_warning(decoder->reporter,
                       "recording %" PRIu32 " has samples whose definitions are missing; "
                       "they count as [lost]",
                       recording->info.number);
    }
    struct prof_event *event = &decoder->event;
    event->type = PROF_EVENT_LOSS;
    event->code = PROF_LOSS_DAMAGED;
    event->age_ns = event->lock_address = event->holder_tid = 0;
    event->is_on_disk = false;
    return set_marker(decoder, MARKER_LOST);
}

static int set_stack(struct decoder *decoder, uint64_t stack_id)
{
    struct prof_event *event = &decoder->event;
    if (event->type == PROF_EVENT_LOSS && event->code == LOSS_KERNEL_TIME) {
        return set_marker(decoder, MARKER_KERNEL);
    }
    if (event->type == PROF_EVENT_LOSS) {
        bool is_lost = event->code < LOSS_FIRST_UNSAMPLED;
        return set_marker(decoder, is_lost ? MARKER_LOST : MARKER_UNSAMPLED);
    }
    if (event->type == PROF_EVENT_OVERHEAD) {
        return set_marker(decoder, MARKER_OVERHEAD);
    }
    int error = epoch_find_stack(decoder, stack_id, &event->stack);
    if (error == 0 && (!event->stack || !decoder->cursor.thread || !decoder->cursor.context)) {
        return turn_into_loss(decoder);
    }
    return error;
}

static bool clip_to_time_range(struct filter *filter, struct prof_event *event)
{
    if (!filter->has_range) {
        return true;
    }
    if (!event->recording->has_header) {
        return false;
    }
    if (event->type != PROF_EVENT_WAIT) {
        return filter_takes_span(filter, event->time_ns, event->time_ns);
    }
    int64_t start_ns = event->time_ns - (int64_t)event->wait_ns;
    if (!filter_takes_span(filter, start_ns, event->time_ns - 1)) {
        return false;
    }
    if (event->time_ns > filter->to_ns) {
        uint64_t cut_ns = (uint64_t)(event->time_ns - filter->to_ns);
        event->age_ns = event->age_ns > cut_ns ? event->age_ns - cut_ns : 0;
        event->time_ns = filter->to_ns;
    }
    start_ns = start_ns > filter->from_ns ? start_ns : filter->from_ns;
    event->wait_ns = event->time_ns > start_ns ? (uint64_t)(event->time_ns - start_ns) : 0;
    return event->wait_ns > 0;
}

/* Sets the event's thread and tags, and says whether the filters take it. */
static bool attribute(struct decoder *decoder)
{
    const struct chunk_cursor *cursor = &decoder->cursor;
    const struct thread_entry *thread =
        cursor->thread ? cursor->thread : &cursor->recording->process;
    decoder->event_context = cursor->context ? cursor->context : &decoder->no_context;
    decoder->event.thread = thread->info;
    decoder->event.tags = &decoder->event_context->tags;
    /* A thread's end belongs to every region and label that it ever had. */
    bool takes_tags = decoder->event.type == PROF_EVENT_THREAD_END ||
                      (decoder->event_context->is_taken &&
                       filter_takes_mode(decoder->filter, decoder->event.mode));
    return clip_to_time_range(decoder->filter, &decoder->event) && thread->is_taken && takes_tags;
}

/* Returns 1 if no other recording has given this event, 0 if one has, or -ENOMEM. */
static int remember(struct decoder *decoder)
{
    const struct thread_entry *thread = decoder->cursor.thread;
    const struct prof_event *event = &decoder->event;
    if (event->number == 0 || !thread || (decoder->flags & PROF_READ_DUPLICATES)) {
        return 1;
    }
    struct thread_history *history = thread->history;
    return range_set_add(event->type == PROF_EVENT_WAIT ? &history->waits : &history->others,
                         event->number);
}

static int count_and_give(struct decoder *decoder, struct recording *recording, bool is_first)
{
    int error = recording_count_event(decoder, recording);
    if (error == 0 && is_first) {
        error = totals_add(&decoder->totals, &decoder->event);
    }
    if (error < 0) {
        return error;
    }
    decoder->is_repeat = !is_first;
    return is_first || decoder->gives_repeats ? DECODED_EVENT : DECODED_NOTHING;
}

int event_give_released(struct decoder *decoder)
{
    const struct held_event *held = span_table_take(&decoder->spans.table);
    decoder->event = held->event;
    decoder->spans.held_context.kept = held->event.tags;
    decoder->event_context = &decoder->spans.held_context;
    return count_and_give(decoder,
                          pointer_map_get(&decoder->recordings_by_id, held->event.recording->id),
                          held->is_first);
}

static int give_timed_event(struct decoder *decoder, uint64_t stack_id)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    struct prof_event *event = &decoder->event;
    event->number = cursor->event_number;
    cursor->event_number += event->number != 0;
    bool is_wall_view = decoder->flags & PROF_READ_WALL;
    bool is_wait = event->type == PROF_EVENT_WAIT;
    if (!cursor->recording->is_taken || decoder->flags & HEAP_METRICS ||
        (is_wait && !is_wall_view && !(decoder->flags & PROF_READ_WAITS))) {
        return DECODED_NOTHING;
    }
    /* Repeats are noted before the filters, so that the remembered ranges stay whole. */
    int is_first = remember(decoder);
    if (is_first < 0 || !attribute(decoder)) {
        return is_first < 0 ? is_first : DECODED_NOTHING;
    }
    int error = set_stack(decoder, stack_id);
    if (!cursor->thread || (is_wait && event->type == PROF_EVENT_LOSS)) {
        event->number = 0; /* it was a number in another series */
    }
    if (event->type != PROF_EVENT_OVERHEAD) {
        event->weight_ns = event->cpu_ns + (is_wall_view ? event->wait_ns : 0);
    }
    if (error < 0) {
        return error;
    }
    span_ids_resolve(decoder);
    return decoder->filter->has_slower_than ? span_hold_event(decoder, is_first)
                                            : count_and_give(decoder, cursor->recording, is_first);
}

static int give_note(struct decoder *decoder, struct fields *fields)
{
    struct prof_event *event = &decoder->event;
    event->code = field_u32(fields);
    event->value = field_number(fields);
    struct fields text = field_bytes(fields);
    if (fields->is_bad || !decoder->cursor.recording->is_taken) {
        return fields->is_bad ? DECODED_MALFORMED : DECODED_NOTHING;
    }
    if (event->code == PROF_NOTE_DISCARDED) {
        struct recording *recording = decoder->cursor.recording;
        recording->reported_holes += recording->holes_before_header;
        recording->holes_before_header = 0;
    }
    free(decoder->note_text);
    decoder->note_text = strndup((const char *)text.at, fields_left(&text));
    event->text = decoder->note_text;
    return event->text ? DECODED_EVENT : fail_no_memory();
}

static int give_event(struct decoder *decoder, struct fields *fields)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    struct prof_event *event = &decoder->event;
    uint64_t stack_id = 0;
    switch (event->type) {
    case PROF_EVENT_SAMPLE:
        stack_id = take_sample(cursor, fields, event);
        span_ids_read(decoder, fields);
        break;
    case PROF_EVENT_WAIT:
        stack_id = take_wait(fields, event);
        span_ids_read(decoder, fields);
        break;
    case PROF_EVENT_LOSS:
        take_loss(fields, event);
        break;
    case PROF_EVENT_OVERHEAD:
        event->cpu_ns = take_duration_ns(fields);
        break;
    case PROF_EVENT_THREAD_END:
        return cursor->recording->is_taken && cursor->thread && attribute(decoder)
                   ? DECODED_EVENT
                   : DECODED_NOTHING;
    case PROF_EVENT_NOTE:
        return give_note(decoder, fields);
    default:
        event->code = field_u32(fields);
        return fields->is_bad ? DECODED_MALFORMED
                              : recording_end(decoder, event->code, event->time_ns);
    }
    return fields->is_bad ? DECODED_MALFORMED : give_timed_event(decoder, stack_id);
}

int event_read(struct decoder *decoder, enum record_type type, struct fields *fields)
{
    _Static_assert(RECORD_END - RECORD_SAMPLE == PROF_EVENT_END - PROF_EVENT_SAMPLE,
                   "event types are in the order of their records");
    struct recording *recording = decoder->cursor.recording;
    int64_t time_ns = take_time_ns(&decoder->cursor, fields);
    if (fields->is_bad) {
        return DECODED_MALFORMED;
    }
    if (time_ns > recording->info.end_ns) {
        recording->info.end_ns = time_ns;
    }
    event_reset(decoder, recording,
                (enum prof_event_type)(type - RECORD_SAMPLE + PROF_EVENT_SAMPLE), time_ns);
    return give_event(decoder, fields);
}
