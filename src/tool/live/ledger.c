#include "live/ledger.h"

#include "base/clock.h"
#include "format/format.h"

enum {
    MOST_ROWS = 250000,
    FEWEST_SPANS_TO_TRIM = 4096,
};

struct span {
    uint32_t cell;
    int64_t end_ns;
    struct times times;
};

struct kept_tags {
    const void *lists[2]; /* the key */
    struct prof_tags tags;
};

static const char *keep_text(struct ledger *ledger, const char *text)
{
    uint32_t number = table_add_text(&ledger->texts, text);
    return ledger->texts.rows[number];
}

const struct prof_tags *ledger_keep_tags(struct ledger *ledger, const struct prof_tags *tags)
{
    const char *regions[FORMAT_MAX_REGIONS];
    struct prof_tag labels[FORMAT_MAX_LABELS];
    for (uint32_t i = 0; i < tags->region_count; i++) {
        regions[i] = keep_text(ledger, tags->regions[i]);
    }
    for (uint32_t i = 0; i < tags->label_count; i++) {
        labels[i] = (struct prof_tag){keep_text(ledger, tags->labels[i].key),
                                      keep_text(ledger, tags->labels[i].value)};
    }
    size_t regions_size = tags->region_count * sizeof *regions;
    size_t labels_size = tags->label_count * sizeof *labels;
    struct prof_tags kept = {
        .region_count = tags->region_count,
        .label_count = tags->label_count,
        .regions = table_row(&ledger->lists, regions, regions_size, regions_size),
        .labels = table_row(&ledger->lists, labels, labels_size, labels_size),
    };
    const void *key[] = {kept.regions, kept.labels};
    struct kept_tags *row = table_row(&ledger->tags, key, sizeof key, sizeof *row);
    row->tags = kept;
    return &row->tags;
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
    table_clear(&ledger->texts);
    table_clear(&ledger->lists);
    table_clear(&ledger->tags);
    pool_free(ledger->spans);
    *ledger = (struct ledger){0};
}
