#include "live/ledger.h"

#include "base/clock.h"
#include "live/cells.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 250000,
    FEWEST_SPANS_TO_TRIM = 4096,
};

struct span {
    uint32_t cell;
    int64_t end_ns;
    struct times times;
};

/* A row is the key, which is every string in turn, and then these and the lists that they point to.
 */
struct kept_tags {
    struct prof_tags tags;
    struct prof_tag labels[];
};

static void write_key(FILE *out, const struct prof_tags *tags)
{
    fwrite(&tags->region_count, sizeof tags->region_count, 1, out);
    for (uint32_t i = 0; i < tags->region_count; i++) {
        fprintf(out, "%s%c", tags->regions[i], '\0');
    }
    for (uint32_t i = 0; i < tags->label_count; i++) {
        fprintf(out, "%s%c%s%c", tags->labels[i].key, '\0', tags->labels[i].value, '\0');
    }
}

static const char *take_text(const char **at)
{
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

static void point_into_key(struct kept_tags *kept, const struct prof_tags *tags, const char *key)
{
    const char **regions = (void *)(kept->labels + tags->label_count);
    key += sizeof tags->region_count;
    for (uint32_t i = 0; i < tags->region_count; i++) {
        regions[i] = take_text(&key);
    }
    for (uint32_t i = 0; i < tags->label_count; i++) {
        kept->labels[i].key = take_text(&key);
        kept->labels[i].value = take_text(&key);
    }
    kept->tags =
        (struct prof_tags){0, tags->region_count, tags->label_count, regions, kept->labels};
}

const struct prof_tags *ledger_keep_tags(struct ledger *ledger, const struct prof_tags *tags)
{
    static const struct prof_tags none = {0};
    if (tags->region_count + tags->label_count == 0) {
        return &none;
    }
    struct text text;
    write_key(text_begin(&text), tags);
    char *key = text_end(&text);
    size_t offset = (text.size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    size_t size = sizeof(struct kept_tags) + tags->label_count * sizeof(struct prof_tag) +
                  tags->region_count * sizeof(const char *);
    char *row = table_row(&ledger->tags, key, text.size, offset + size);
    free(key);
    struct kept_tags *kept = (void *)(row + offset);
    if (!kept->tags.regions) {
        point_into_key(kept, tags, row);
    }
    return &kept->tags;
}

static void trim_spans(struct ledger *ledger)
{
    int64_t oldest_ns = ledger->last_ns - LEDGER_SECONDS * (int64_t)NS_PER_SECOND;
    size_t kept = 0;
    for (size_t i = 0; i < ledger->span_count; i++) {
        if (ledger->spans[i].end_ns >= oldest_ns) {
            ledger->spans[kept++] = ledger->spans[i];
        }
    }
    ledger->span_count = kept;
    ledger->spans_after_trim = kept;
}

void ledger_add(struct ledger *ledger, const struct prof_event *event, const struct prof_tags *kept)
{
    if (!ledger->first_ns || event->time_ns < ledger->first_ns) {
        ledger->first_ns = event->time_ns;
    }
    ledger->last_ns = event->time_ns > ledger->last_ns ? event->time_ns : ledger->last_ns;
    if (!event->stack || event->type == PROF_EVENT_OVERHEAD) {
        return;
    }
    struct cell key = {.stack = event->stack, .thread = event->thread, .tags = kept};
    struct cell *cell = table_row(&ledger->cells, &key, offsetof(struct cell, total), sizeof key);
    cell->total.cpu_ns += event->cpu_ns;
    cell->total.wait_ns += event->wait_ns;

    if (ledger->span_count >= FEWEST_SPANS_TO_TRIM + ledger->spans_after_trim * 3 / 2) {
        trim_spans(ledger);
    }
    ledger->spans = pool_reserve(ledger->spans, &ledger->span_capacity, ledger->span_count + 1,
                                 sizeof *ledger->spans);
    ledger->spans[ledger->span_count++] =
        (struct span){row_number(cell), event->time_ns, {event->cpu_ns, event->wait_ns}};
}

bool ledger_is_full(const struct ledger *ledger)
{
    return ledger->cells.count + ledger->tags.count > MOST_ROWS;
}

void ledger_copy(const struct ledger *ledger, int64_t since_ns, struct cell *cells)
{
    for (uint32_t i = 0; i < ledger->cells.count; i++) {
        cells[i] = *(const struct cell *)ledger->cells.rows[i];
    }
    for (size_t i = 0; i < ledger->span_count; i++) {
        const struct span *span = &ledger->spans[i];
        if (span->end_ns < since_ns) {
            continue;
        }
        /* A loss stands for many threads, so only a wait can be cut to the window. */
        struct cell *cell = &cells[span->cell];
        uint64_t room_ns = (uint64_t)(span->end_ns - since_ns);
        bool is_cut = cell->thread->tid && span->times.wait_ns > room_ns;
        cell->recent.cpu_ns += span->times.cpu_ns;
        cell->recent.wait_ns += is_cut ? room_ns : span->times.wait_ns;
    }
}

void ledger_clear(struct ledger *ledger)
{
    table_clear(&ledger->cells);
    table_clear(&ledger->tags);
    pool_free(ledger->spans);
    *ledger = (struct ledger){0};
}
