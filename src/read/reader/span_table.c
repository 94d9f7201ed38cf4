#include "reader/span_table.h"

#include "base/clock.h"
#include "base/hash.h"
#include "reader/report.h"

#include <stdlib.h>
#include <string.h>

/* Reports come every second, so a span that has had none for this long has ended unseen. */
#define PROGRESS_LIFETIME_NS (3 * (int64_t)NS_PER_SECOND)

struct span_entry {
    bool is_slow;
    int64_t start_ns;
    int64_t end_ns;
    struct held_event *first;
    struct held_event *last;
    struct held_event *progress;
};

uint64_t span_id_of(const struct prof_event *event, uint64_t logged_id, uint32_t depth)
{
    if (logged_id) {
        return logged_id;
    }
    uint64_t parts[] = {event->recording->id, event->thread->serial, depth};
    return hash_bytes(0, parts, sizeof parts) | UINT64_C(1) << 62;
}

static uint64_t key_of(const struct prof_recording_info *recording, uint64_t id)
{
    return hash_number(recording->process_key) ^ id;
}

static struct span_entry *find_or_add(struct span_table *table, uint64_t key)
{
    struct span_entry *entry = pointer_map_get(&table->entries, key);
    if (!entry && (entry = calloc(1, sizeof *entry)) &&
        !pointer_map_put(&table->entries, key, entry)) {
        free(entry);
        return NULL;
    }
    return entry;
}

static struct held_event *copy_event(const struct prof_event *event, bool is_first)
{
    size_t ids_size = event->span_ids ? event->tags->region_count * sizeof(uint64_t) : 0;
    struct held_event *held = malloc(sizeof *held + ids_size);
    if (!held) {
        return NULL;
    }
    *held = (struct held_event){.event = *event, .is_first = is_first};
    if (event->span_ids) {
        held->event.span_ids = memcpy(held->span_ids, event->span_ids, ids_size);
    }
    if (event->span) {
        held->span = *event->span;
        held->event.span = &held->span;
    }
    return held;
}

static void append(struct held_event **first, struct held_event **last, struct held_event *held)
{
    held->next = NULL;
    *(*first ? &(*last)->next : first) = held;
    *last = held;
}

static void free_events(struct held_event *held)
{
    while (held) {
        struct held_event *next = held->next;
        free(held);
        held = next;
    }
}

/* A wait is found by probes some milliseconds apart, so it can seem to reach past its span. */
static bool clip_wait(const struct span_entry *entry, struct prof_event *wait)
{
    int64_t start_ns = wait->time_ns - (int64_t)wait->wait_ns;
    start_ns = start_ns > entry->start_ns ? start_ns : entry->start_ns;
    wait->time_ns = wait->time_ns < entry->end_ns ? wait->time_ns : entry->end_ns;
    wait->wait_ns = wait->time_ns > start_ns ? (uint64_t)(wait->time_ns - start_ns) : 0;
    wait->weight_ns = wait->weight_ns ? wait->wait_ns : 0;
    return wait->wait_ns > 0;
}

static void release(struct span_table *table, const struct span_entry *entry,
                    struct held_event *held)
{
    if (held->event.type == PROF_EVENT_WAIT && !clip_wait(entry, &held->event)) {
        free(held);
    } else {
        append(&table->released, &table->last_released, held);
    }
}

int span_table_hold(struct span_table *table, uint64_t id, const struct prof_event *event,
                    bool is_first)
{
    struct span_entry *entry = find_or_add(table, key_of(event->recording, id));
    struct held_event *held = entry ? copy_event(event, is_first) : NULL;
    if (!held) {
        return fail_no_memory();
    }
    if (entry->is_slow) {
        release(table, entry, held);
    } else {
        append(&entry->first, &entry->last, held);
    }
    return 0;
}

int span_table_mark_slow(struct span_table *table, const struct prof_recording_info *recording,
                         uint64_t id, int64_t start_ns, int64_t end_ns)
{
    struct span_entry *entry = find_or_add(table, key_of(recording, id));
    if (!entry) {
        return fail_no_memory();
    }
    entry->is_slow = true;
    entry->start_ns = start_ns;
    entry->end_ns = end_ns;
    while (entry->first) {
        struct held_event *held = entry->first;
        entry->first = held->next;
        release(table, entry, held);
    }
    return 0;
}

int span_table_note_progress(struct span_table *table, const struct prof_event *event)
{
    struct span_entry *entry = find_or_add(table, key_of(event->recording, event->span->id));
    struct held_event *held = entry ? copy_event(event, true) : NULL;
    if (!held) {
        return fail_no_memory();
    }
    free(entry->progress);
    entry->progress = held;
    return 0;
}

void span_table_conclude(struct span_table *table, const struct prof_recording_info *recording,
                         uint64_t id, bool has_ended)
{
    struct span_entry *entry = pointer_map_get(&table->entries, key_of(recording, id));
    if (!entry) {
        return;
    }
    free(entry->progress);
    entry->progress = NULL;
    if (has_ended && !entry->is_slow) {
        number_map_remove(&table->entries, key_of(recording, id));
        free_events(entry->first);
        free(entry);
    }
}

/* NULL for a place in the map that is free. */
static struct span_entry *entry_at(const struct span_table *table, size_t index)
{
    return (struct span_entry *)(uintptr_t)table->entries.entries[index].value;
}

static bool was_still_going_on(const struct prof_event *progress)
{
    const struct prof_recording_info *recording = progress->recording;
    return (recording->end_reason == PROF_END_NONE || recording->end_reason == PROF_END_SEGMENT ||
            recording->end_reason == PROF_END_SIZE_LIMIT) &&
           recording->end_ns - progress->time_ns < PROGRESS_LIFETIME_NS;
}

void span_table_release_unfinished(struct span_table *table)
{
    for (size_t i = 0; i < table->entries.capacity; i++) {
        struct span_entry *entry = entry_at(table, i);
        if (entry && entry->progress && was_still_going_on(&entry->progress->event)) {
            append(&table->released, &table->last_released, entry->progress);
            entry->progress = NULL;
        }
    }
}

const struct held_event *span_table_take(struct span_table *table)
{
    free(table->given);
    table->given = table->released;
    table->released = table->given ? table->given->next : NULL;
    return table->given;
}

void span_table_clear(struct span_table *table)
{
    for (size_t i = 0; i < table->entries.capacity; i++) {
        struct span_entry *entry = entry_at(table, i);
        if (entry) {
            free_events(entry->first);
            free(entry->progress);
            free(entry);
        }
    }
    number_map_clear(&table->entries);
    free_events(table->released);
    free(table->given);
}
