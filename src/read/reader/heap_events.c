/* The heap's records as events: with a metric of the heap, allocations as they come and live blocks
 * from the ledger; with PROF_READ_HEAP, every record as it is. */
#include "reader/decoder.h"

#include "base/hash.h"
#include "reader/totals.h"

#include <inttypes.h>
#include <limits.h>

/* Far beyond any address space, and low enough for sums to be checked. */
#define MAX_BYTES (UINT64_C(1) << 56)
#define MAX_AGE_NS (UINT64_C(1) << 61)

/* What only an allocation's record has. */
struct allocation {
    uint64_t stack_id;
    const struct thread_entry *thread; /* NULL if its definition was lost; likewise the context */
    struct context_entry *context;
    bool is_carried;
};

static struct heap_question question_of(const struct decoder *decoder)
{
    return (struct heap_question){decoder->filter->from_ns, decoder->filter->to_ns,
                                  decoder->flags & PROF_READ_PEAK,
                                  decoder->flags & PROF_READ_FOLLOW};
}

/* A block that stands for 2.3 blocks counts as 3 with a chance of 0.3, so that sums have no bias.
 * With a chance p of being sampled, a weight w has the variance w * w * (1 - p). */
static void weigh(const struct decoder *decoder, struct prof_event *event)
{
    uint64_t dice = hash_number(event->number ^ event->recording->process_key) % event->size;
    event->blocks = event->bytes / event->size + (dice < event->bytes % event->size);
    unsigned weighed_by = event->type == PROF_EVENT_LIVE
                              ? PROF_READ_LIVE | PROF_READ_PEAK
                              : PROF_READ_ALLOCATED | PROF_READ_ALLOCATIONS;
    if (decoder->flags & weighed_by) {
        event->weight_ns = decoder->flags & PROF_READ_ALLOCATIONS ? event->blocks : event->bytes;
    }
    double missed = event->number ? 1 - (double)event->size / (double)event->bytes : 0;
    event->weight_variance = (double)event->weight_ns * (double)event->weight_ns * missed;
}

static int count(struct decoder *decoder, struct recording *recording, bool is_first)
{
    int error = recording_count_event(decoder, recording);
    if (error == 0 && is_first) {
        error = totals_add(&decoder->totals, &decoder->event);
    }
    decoder->is_repeat = !is_first;
    return error < 0 ? error : is_first || decoder->gives_repeats ? DECODED_EVENT : DECODED_NOTHING;
}

static void take_allocation(struct decoder *decoder, struct fields *fields,
                            struct allocation *allocation)
{
    struct recording *recording = decoder->cursor.recording;
    struct prof_event *event = &decoder->event;
    event->size = field_up_to(fields, MAX_BYTES);
    event->bytes = field_up_to(fields, MAX_BYTES);
    allocation->stack_id = field_number(fields);
    uint64_t thread = field_number(fields);
    uint64_t context = field_number(fields);
    uint64_t age = field_up_to(fields, MAX_AGE_NS);
    uint64_t reason = field_number(fields);
    if (!event->size || event->bytes < event->size || !decoder->cursor.has_tables) {
        fields_reject(fields);
        return;
    }
    allocation->thread =
        thread ? epoch_find(recording->epoch, TABLE_THREADS, thread) : &recording->process;
    allocation->context =
        context ? epoch_find(recording->epoch, TABLE_CONTEXTS, context) : &decoder->no_context;
    allocation->is_carried = age && event->number;
    event->type = allocation->is_carried ? PROF_EVENT_LIVE : PROF_EVENT_ALLOCATION;
    event->age_ns = allocation->is_carried ? age - 1 : 0;
    if (!event->number) {
        event->code = reason && reason < LOSS_FIRST_UNSAMPLED ? (uint32_t)reason : LOSS_DAMAGED;
    }
}

/* Sets the event's stack, thread and tags. Returns whether the filters take those, or -ENOMEM. */
static int attribute(struct decoder *decoder, const struct allocation *allocation)
{
    struct prof_event *event = &decoder->event;
    int error = event->code ? 0 : epoch_find_stack(decoder, allocation->stack_id, &event->stack);
    if (error < 0) {
        return error;
    }
    if (!event->stack || !allocation->thread || !allocation->context) {
        event->code = event->code ? event->code : LOSS_DAMAGED;
        if (!(event->stack = store_marker(decoder->store, MARKER_LOST))) {
            return fail_no_memory();
        }
    }
    const struct thread_entry *thread =
        allocation->thread ? allocation->thread : &decoder->cursor.recording->process;
    decoder->event_context = allocation->context ? allocation->context : &decoder->no_context;
    event->thread = thread->info;
    event->tags = &decoder->event_context->tags;
    return thread->is_taken && decoder->event_context->is_taken;
}

static int remember_block(struct decoder *decoder, struct heap_process *process, bool is_taken)
{
    const struct prof_event *event = &decoder->event;
    struct context_entry *context = decoder->event_context;
    if (is_taken && !context->kept && !(context->kept = store_tags(decoder->store, event->tags))) {
        return fail_no_memory();
    }
    struct heap_block block = {
        .number = event->number,
        .size = event->size,
        .bytes = event->bytes,
        .born_ns = event->time_ns - (int64_t)event->age_ns,
        .stated_ns = event->time_ns,
        .recording = decoder->cursor.recording,
        .thread = event->thread,
        .tags = is_taken ? context->kept : NULL,
        .stack = event->stack,
    };
    return heap_process_state(process, &block);
}

static bool is_in_range(struct decoder *decoder)
{
    const struct prof_event *event = &decoder->event;
    return !decoder->filter->has_range ||
           (event->recording->has_header &&
            filter_takes_span(decoder->filter, event->time_ns, event->time_ns));
}

static int give_allocation(struct decoder *decoder, struct heap_process *process,
                           const struct allocation *allocation)
{
    struct prof_event *event = &decoder->event;
    int is_taken = attribute(decoder, allocation);
    int error = is_taken < 0    ? is_taken
                : event->number ? remember_block(decoder, process, is_taken)
                                : 0;
    if (error < 0 || allocation->is_carried) {
        return error;
    }
    bool counts_once = event->number && !(decoder->flags & PROF_READ_DUPLICATES);
    int is_first = counts_once ? range_set_add(&process->counted, event->number) : 1;
    if (is_first < 0 || !is_in_range(decoder) || !is_taken) {
        return is_first < 0 ? is_first : DECODED_NOTHING;
    }
    weigh(decoder, event);
    return count(decoder, decoder->cursor.recording, is_first);
}

static int give_for_metric(struct decoder *decoder, const struct allocation *allocation)
{
    struct recording *recording = decoder->cursor.recording;
    const struct prof_event *event = &decoder->event;
    struct heap_process *process =
        heap_ledger_process(&decoder->ledger, recording->info.process_key);
    if (!process) {
        return fail_no_memory();
    }
    process->last_ns = event->time_ns > process->last_ns ? event->time_ns : process->last_ns;
    if (decoder->cursor.has_tables && recording->epoch->number != recording->census_epoch) {
        recording->census_epoch = recording->epoch->number;
        recording->awaits_census = event->time_ns < decoder->filter->to_ns;
    }
    struct heap_question question = question_of(decoder);
    switch (event->type) {
    case PROF_EVENT_FREE:
        return heap_process_free(process, event->number, event->time_ns, &question);
    case PROF_EVENT_CENSUS:
        recording->awaits_census = false;
        return heap_process_census(process, event->number, event->time_ns);
    case PROF_EVENT_MEMORY:
        return is_in_range(decoder) ? count(decoder, recording, true) : DECODED_NOTHING;
    default:
        return give_allocation(decoder, process, allocation);
    }
}

/* What is in use within a time range rests on what came before it, so that is given too. */
static int give_as_it_is(struct decoder *decoder, const struct allocation *allocation)
{
    struct prof_event *event = &decoder->event;
    int is_taken = event->size ? attribute(decoder, allocation) : true;
    if (is_taken <= 0 || event->time_ns >= decoder->filter->to_ns) {
        return is_taken < 0 ? is_taken : DECODED_NOTHING;
    }
    if (!is_in_range(decoder) && !event->number) {
        return DECODED_NOTHING;
    }
    if (!is_in_range(decoder) && event->type == PROF_EVENT_ALLOCATION) {
        event->type = PROF_EVENT_LIVE;
    }
    if (event->size) {
        weigh(decoder, event);
    }
    return DECODED_EVENT;
}

int heap_event_read(struct decoder *decoder, enum record_type type, struct fields *fields)
{
    static const enum prof_event_type types[] = {PROF_EVENT_ALLOCATION, PROF_EVENT_FREE,
                                                 PROF_EVENT_CENSUS, PROF_EVENT_MEMORY};
    struct chunk_cursor *cursor = &decoder->cursor;
    struct recording *recording = cursor->recording;
    if (!recording->is_taken || !(decoder->flags & (HEAP_METRICS | PROF_READ_HEAP))) {
        return DECODED_NOTHING;
    }
    cursor->heap_time_ns += (uint64_t)zigzag_decode(field_number(fields));
    uint64_t time_ns = (uint64_t)recording->info.start_ns + cursor->heap_time_ns;
    if (cursor->heap_time_ns > MAX_AGE_NS || time_ns >= INT64_MAX) {
        return DECODED_MALFORMED;
    }
    struct prof_event *event = &decoder->event;
    event_reset(decoder, recording, types[type - RECORD_ALLOCATION], (int64_t)time_ns);
    if (type == RECORD_MEMORY) {
        event->resident_bytes = field_up_to(fields, MAX_BYTES);
        event->anonymous_bytes = field_up_to(fields, MAX_BYTES);
        event->bytes = field_up_to(fields, MAX_BYTES);
    } else {
        event->number = cursor->block_number += (uint64_t)zigzag_decode(field_number(fields));
    }
    struct allocation allocation = {0};
    if (type == RECORD_ALLOCATION) {
        take_allocation(decoder, fields, &allocation);
    }
    if (fields->is_bad) {
        return DECODED_MALFORMED;
    }
    if (event->time_ns > recording->info.end_ns) {
        recording->info.end_ns = event->time_ns;
    }
    return decoder->flags & HEAP_METRICS ? give_for_metric(decoder, &allocation)
                                         : give_as_it_is(decoder, &allocation);
}

static void forget_live_totals(const struct decoder *decoder, struct prof_totals *totals)
{
    totals->live_bytes = totals->live_blocks = totals->live_samples = 0;
    if (decoder->flags & (PROF_READ_LIVE | PROF_READ_PEAK)) {
        totals->weight_ns = 0;
        totals->weight_variance = 0;
    }
}

int heap_events_choose_live(struct decoder *decoder)
{
    forget_live_totals(decoder, &decoder->totals);
    for (size_t i = 0; i < decoder->taken_recordings.count; i++) {
        const struct recording *recording = decoder->taken_recordings.items[i];
        if (recording->totals) {
            forget_live_totals(decoder, recording->totals);
        }
    }
    struct heap_question question = question_of(decoder);
    int error = heap_ledger_choose(&decoder->ledger, &question);
    decoder->reporter->summary.peak_ns = decoder->ledger.peak_ns;
    struct list *chosen = &decoder->ledger.chosen;
    size_t kept = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        const struct heap_block *block = chosen->items[i];
        const struct prof_recording_info *info = &block->recording->info;
        /* What a program had at its exec went with it, and is nobody's leak. */
        if (question.is_for_peak || info->end_reason != PROF_END_EXEC ||
            info->end_ns >= question.to_ns) {
            chosen->items[kept++] = chosen->items[i];
        }
    }
    chosen->count = kept;
    return error < 0 ? error : kept < INT_MAX ? (int)kept : INT_MAX;
}

int heap_events_next_live(struct decoder *decoder)
{
    struct list *chosen = &decoder->ledger.chosen;
    if (!chosen->count) {
        return DECODED_NOTHING;
    }
    const struct heap_block *block = chosen->items[--chosen->count];
    struct prof_event *event = &decoder->event;
    event_reset(decoder, block->recording, PROF_EVENT_LIVE, block->born_ns);
    decoder->live_context = (struct context_entry){*block->tags, block->tags, true};
    decoder->event_context = &decoder->live_context;
    event->thread = block->thread;
    event->tags = block->tags;
    event->stack = block->stack;
    event->number = block->number;
    event->size = block->size;
    event->bytes = block->bytes;
    weigh(decoder, event);
    return count(decoder, block->recording, true);
}

void heap_events_report_incomplete(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->taken_recordings.count; i++) {
        struct recording *recording = decoder->taken_recordings.items[i];
        if (recording->awaits_census && decoder->flags & (PROF_READ_LIVE | PROF_READ_PEAK)) {
            report_warning(decoder->reporter,
                           "recording %" PRIu32 " ends before it has listed all of its live "
                           "blocks afresh; some may be missing, or have been freed",
                           recording->info.number);
        }
        recording->awaits_census = false;
    }
}
