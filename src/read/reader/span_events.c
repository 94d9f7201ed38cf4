#include "reader/decoder.h"

#include "text/quantity.h"

#include <inttypes.h>

/* Some 70 years, so that no sum of a few overflows. */
#define MAX_NANOSECONDS (INT64_C(1) << 61)

static uint64_t take_step(struct fields *fields, uint64_t *value)
{
    *value += (uint64_t)zigzag_decode(field_number(fields));
    return *value;
}

static uint64_t take_number(struct chunk_cursor *cursor, struct fields *fields)
{
    cursor->span_number++;
    return take_step(fields, &cursor->span_number);
}

void span_ids_read(struct decoder *decoder, struct fields *fields)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    uint32_t count = (uint32_t)field_up_to(fields, FORMAT_MAX_REGIONS);
    for (uint32_t i = 0; i < count; i++) {
        decoder->spans.ids[i] = take_step(fields, &cursor->span_id);
    }
    if (count && cursor->context && cursor->context->tags.region_count == count) {
        decoder->event.span_ids = decoder->spans.ids;
    }
}

void span_ids_resolve(struct decoder *decoder)
{
    const struct prof_event *event = &decoder->event;
    for (uint32_t i = 0; event->span_ids && i < event->tags->region_count; i++) {
        decoder->spans.has_earlier_id[i] = decoder->spans.ids[i] == 0;
        decoder->spans.ids[i] = span_id_of(event, decoder->spans.ids[i], i);
    }
}

static int keep_tags(struct decoder *decoder)
{
    struct context_entry *context = decoder->event_context;
    context->kept = context->kept ? context->kept : store_tags(decoder->store, &context->tags);
    decoder->event.tags = context->kept;
    return context->kept ? 0 : fail_no_memory();
}

int span_hold_event(struct decoder *decoder, bool is_first)
{
    struct span_reading *spans = &decoder->spans;
    const struct prof_event *event = &decoder->event;
    if (!event->span_ids) {
        return DECODED_NOTHING;
    }
    /* Where several regions match, the outermost has the longest span. */
    uint32_t depth = 0;
    while (depth + 1 < event->tags->region_count &&
           !filter_names_region(decoder->filter, event->tags->regions[depth])) {
        depth++;
    }
    int error = keep_tags(decoder);
    int64_t start_ns = event->recording->start_ns;
    if (error == 0 && spans->has_earlier_id[depth] &&
        event->time_ns - start_ns >= (int64_t)decoder->filter->slower_than_ns) {
        error = span_table_mark_slow(&spans->table, event->recording, spans->ids[depth], start_ns,
                                     INT64_MAX);
    }
    return error < 0 ? error : span_table_hold(&spans->table, spans->ids[depth], event, is_first);
}

/* Whether the event's own region, which is the innermost, is one that slowness is asked of. */
static bool is_judged(const struct decoder *decoder)
{
    const struct prof_tags *tags = decoder->event.tags;
    return decoder->filter->has_slower_than && tags->region_count &&
           filter_names_region(decoder->filter, tags->regions[tags->region_count - 1]);
}

/* Returns 1 if no other recording has given this event, 0 if one has, or -ENOMEM. */
static int remember(struct decoder *decoder)
{
    if (decoder->event.number == 0 || decoder->flags & PROF_READ_DUPLICATES) {
        return 1;
    }
    return range_set_add(&decoder->cursor.recording->process.history->spans, decoder->event.number);
}

static int judge(struct decoder *decoder, bool goes_on, bool *is_wanted)
{
    const struct prof_event *event = &decoder->event;
    const struct prof_span *span = event->span;
    struct span_table *table = &decoder->spans.table;
    bool is_slow = is_judged(decoder) && span->length_ns >= decoder->filter->slower_than_ns;
    *is_wanted &= is_slow || !decoder->filter->has_slower_than;
    int error = is_slow ? span_table_mark_slow(table, event->recording, span->id, span->start_ns,
                                               span->is_unfinished ? INT64_MAX : event->time_ns)
                        : 0;
    if (!goes_on) {
        span_table_conclude(table, event->recording, span->id, !span->is_unfinished);
    }
    return error;
}

static int read_span(struct decoder *decoder, struct fields *fields, bool is_readable,
                     bool is_wanted)
{
    struct prof_event *event = &decoder->event;
    struct prof_span *span = &decoder->spans.span;
    span->length_ns = field_up_to(fields, MAX_NANOSECONDS);
    uint64_t id = take_step(fields, &decoder->cursor.span_id);
    uint64_t flags = field_number(fields);
    event->number = take_number(&decoder->cursor, fields);
    span->paused_ns = field_up_to(fields, MAX_NANOSECONDS);
    if (fields->is_bad || !is_readable || event->tags->region_count == 0) {
        return fields->is_bad ? DECODED_MALFORMED : DECODED_NOTHING;
    }
    span->id = span_id_of(event, id, event->tags->region_count - 1);
    span->start_ns = event->time_ns - (int64_t)(span->length_ns + span->paused_ns);
    span->was_sampled = flags & SPAN_SAMPLED;
    span->began_earlier = flags & SPAN_BEGAN_EARLIER;
    span->is_unfinished = flags & (SPAN_UNFINISHED | SPAN_GOES_ON);
    event->span = span;

    int is_first = remember(decoder);
    int error = is_first < 0 ? is_first : judge(decoder, flags & SPAN_GOES_ON, &is_wanted);
    if (error < 0 || !is_first || !is_wanted || !(decoder->flags & PROF_READ_SPANS) ||
        !filter_takes_span(decoder->filter, span->start_ns, event->time_ns)) {
        return error;
    }
    if (flags & SPAN_GOES_ON) {
        error = keep_tags(decoder);
        return error < 0 ? error : span_table_note_progress(&decoder->spans.table, event);
    }
    return DECODED_EVENT;
}

/* Leaves out those that are shorter than `least_ns`, and then makes do with the buckets' middles
 * for the total. */
static void take_buckets(struct span_reading *spans, struct fields *fields, uint64_t least_ns)
{
    struct prof_span_counts *counts = &spans->counts;
    uint64_t logged_count = field_up_to(fields, FORMAT_MAX_BUCKETS);
    uint64_t middles_ns = 0;
    for (uint64_t i = 0, index = 0; i < logged_count && !fields->is_bad; i++) {
        index += field_up_to(fields, SPAN_BUCKETS - 1 - index);
        uint64_t count = field_u32(fields);
        uint64_t length_ns = span_bucket_middle((uint32_t)index);
        if (length_ns >= least_ns) {
            spans->bucket_lengths_ns[counts->bucket_count] = length_ns;
            spans->bucket_counts[counts->bucket_count++] = count;
            counts->count += count;
            middles_ns += count * length_ns;
        }
    }
    if (counts->bucket_count < logged_count) {
        counts->total_ns = middles_ns;
        counts->max_ns = counts->count ? counts->max_ns : 0;
    }
}

static void note_what_was_not_kept(struct span_reading *spans, uint64_t slower_than_ns)
{
    const struct prof_span_counts *counts = &spans->counts;
    if (counts->threshold_ns > spans->highest_threshold_ns) {
        spans->highest_threshold_ns = counts->threshold_ns;
    }
    spans->dropped += counts->longest_dropped_ns >= slower_than_ns ? counts->dropped : 0;
}

static int read_counts(struct decoder *decoder, struct fields *fields, bool is_readable,
                       bool is_wanted)
{
    struct prof_event *event = &decoder->event;
    struct span_reading *spans = &decoder->spans;
    struct prof_span_counts *counts = &spans->counts;
    *counts = (struct prof_span_counts){.bucket_lengths_ns = spans->bucket_lengths_ns,
                                        .bucket_counts = spans->bucket_counts};
    event->number = take_number(&decoder->cursor, fields);
    counts->period_ns = 1000 * field_up_to(fields, MAX_NANOSECONDS / 1000);
    counts->total_ns = field_number(fields);
    counts->max_ns = field_up_to(fields, MAX_NANOSECONDS);
    counts->threshold_ns = 1000 * field_up_to(fields, INT64_MAX / 1000);
    counts->dropped = field_up_to(fields, MAX_NANOSECONDS);
    counts->longest_dropped_ns = field_up_to(fields, MAX_NANOSECONDS);
    counts->uncounted = field_up_to(fields, MAX_NANOSECONDS);
    take_buckets(spans, fields, decoder->filter->slower_than_ns);
    if (fields->is_bad) {
        return DECODED_MALFORMED;
    }
    event->counts = counts;
    if (!is_readable) {
        counts->uncounted += counts->count;
        counts->count = counts->total_ns = counts->max_ns = counts->bucket_count = 0;
    }
    /* One without a region says what was lost, which may have been of any. */
    is_wanted = event->tags->region_count == 0 ||
                (is_wanted && (!decoder->filter->has_slower_than || is_judged(decoder)));
    int64_t middle_ns = event->time_ns - (int64_t)counts->period_ns / 2;
    int is_first = remember(decoder);
    if (is_first <= 0 || !is_wanted || !filter_takes_span(decoder->filter, middle_ns, middle_ns)) {
        return is_first < 0 ? is_first : DECODED_NOTHING;
    }
    note_what_was_not_kept(spans, decoder->filter->slower_than_ns);
    return decoder->flags & PROF_READ_SPANS ? DECODED_EVENT : DECODED_NOTHING;
}

int span_event_read(struct decoder *decoder, enum record_type type, struct fields *fields)
{
    struct chunk_cursor *cursor = &decoder->cursor;
    struct recording *recording = cursor->recording;
    if (!recording->is_taken ||
        !(decoder->flags & PROF_READ_SPANS || decoder->filter->has_slower_than)) {
        return DECODED_NOTHING;
    }
    int64_t offset_ns = (int64_t)take_step(fields, &cursor->span_time_ns);
    int64_t time_ns = 0;
    if (offset_ns < -MAX_NANOSECONDS || offset_ns > MAX_NANOSECONDS ||
        __builtin_add_overflow(recording->info.start_ns, offset_ns, &time_ns)) {
        return DECODED_MALFORMED;
    }
    uint64_t thread_id = field_number(fields);
    uint64_t context_id = field_number(fields);
    const struct thread_entry *thread =
        thread_id ? epoch_find(recording->epoch, TABLE_THREADS, thread_id) : &recording->process;
    struct context_entry *context = context_id
                                        ? epoch_find(recording->epoch, TABLE_CONTEXTS, context_id)
                                        : &decoder->no_context;

    event_reset(decoder, recording, type == RECORD_SPAN ? PROF_EVENT_SPAN : PROF_EVENT_SPAN_COUNTS,
                time_ns);
    bool is_readable = thread && context;
    if (is_readable) {
        decoder->event_context = context;
        decoder->event.thread = thread->info;
        decoder->event.tags = &context->tags;
    }
    bool is_wanted = is_readable && thread->is_taken && context->is_taken;
    return (type == RECORD_SPAN ? read_span : read_counts)(decoder, fields, is_readable, is_wanted);
}

void spans_explain(const struct decoder *decoder)
{
    const struct span_reading *spans = &decoder->spans;
    uint64_t asked_ns = decoder->filter->slower_than_ns;
    if (decoder->filter->has_slower_than && asked_ns < spans->highest_threshold_ns) {
        report_warning(decoder->reporter,
                       "passes shorter than %s were kept only where they were sampled, so some "
                       "above %s are missing; record with a lower --span-threshold",
                       duration_text(spans->highest_threshold_ns).text,
                       duration_text(asked_ns).text);
    }
    if (decoder->filter->has_slower_than && spans->dropped) {
        report_warning(decoder->reporter,
                       "up to %" PRIu64 " slow passes came too fast to be kept singly, so what "
                       "happened in them is missing",
                       spans->dropped);
    }
}
