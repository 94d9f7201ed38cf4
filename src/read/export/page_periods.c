/*
 * Time is cut into slices. What one group spent within a slice is a period, and a row's part of
 * that is a piece. While there are few enough events, a slice is a nanosecond, and so each event is
 * a period at its exact time. Beyond that, slices are as short as MOST_PIECES allows, but there are
 * always enough of them for a timeline.
 *
 * A long log can so have millions of pieces. They come last in the page, since its first picture
 * needs none. page/model/periods.js gives the layout.
 */
#include "export/page_periods.h"

#include "base/compare.h"
#include "export/packed_text.h"

#include <stdlib.h>

enum { MOST_PIECES = 250000, SHORTEST_SLICE_NS = 1000000, FEWEST_SLICES = 1000 };

struct period_key {
    uint32_t group;
    int64_t slice;
    uint64_t slices;
};

struct piece {
    uint64_t ns;
    uint64_t samples;
    double variance;
};

struct slicing {
    const struct history *history;
    const struct placed_moment *moments;
    int64_t origin_ns;
    int64_t slice_ns;

    struct period_key open;
    struct piece *piece_of_row; /* in the open period */
    uint32_t *open_rows;        /* those that have one */
    uint32_t open_count;

    struct period_key last_written;
    size_t piece_count;
    struct packed_text periods;
    struct packed_text pieces;
};

/* The size and the sign are apart, since a number of JavaScript's has no 64th bit to tell one. */
static void pack_step(struct packed_text *packed, int64_t from, int64_t to)
{
    pack(packed, to < from);
    pack(packed, to < from ? (uint64_t)from - (uint64_t)to : (uint64_t)to - (uint64_t)from);
}

static void pack_pieces(struct slicing *slicing, uint64_t unit_ns)
{
    struct piece before = {0};
    uint32_t row_before = 0;
    pack(&slicing->pieces, unit_ns);
    for (uint32_t i = 0; i < slicing->open_count; i++) {
        uint32_t row = slicing->open_rows[i];
        struct piece piece = slicing->piece_of_row[row];
        bool is_different = piece.ns != before.ns || piece.samples != before.samples ||
                            piece.variance != before.variance;
        pack(&slicing->pieces, 2 * (uint64_t)(row - row_before) + is_different);
        if (is_different) {
            pack(&slicing->pieces, piece.ns / unit_ns);
            pack(&slicing->pieces, piece.samples);
        }
        if (is_different && metric_is_of_heap(slicing->history->metric)) {
            pack(&slicing->pieces, error_of_variance(piece.variance));
        }
        before = piece;
        row_before = row;
    }
}

static int by_row(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void close_period(struct slicing *slicing)
{
    if (slicing->open_count == 0) {
        return;
    }
    qsort(slicing->open_rows, slicing->open_count, sizeof *slicing->open_rows, by_row);
    struct piece sum = {0};
    uint64_t unit_ns = 0;
    for (uint32_t i = 0; i < slicing->open_count; i++) {
        const struct piece *piece = &slicing->piece_of_row[slicing->open_rows[i]];
        sum.ns += piece->ns;
        sum.samples += piece->samples;
        unit_ns = common_divisor(piece->ns, unit_ns);
    }
    size_t size_before = slicing->pieces.size;
    pack_pieces(slicing, unit_ns);
    pack(&slicing->periods, slicing->open.group - slicing->last_written.group);
    pack_step(&slicing->periods, slicing->last_written.slice, slicing->open.slice);
    pack(&slicing->periods, slicing->open.slices);
    pack(&slicing->periods, sum.ns);
    pack(&slicing->periods, sum.samples);
    pack(&slicing->periods, slicing->pieces.size - size_before);
    slicing->last_written = slicing->open;
    while (slicing->open_count > 0) {
        slicing->piece_of_row[slicing->open_rows[--slicing->open_count]] = (struct piece){0};
    }
}

/* `whole` is NULL for a part of a wait. Returns the key of the slice after the period. */
static struct period_key add_part(struct slicing *slicing, struct period_key key, uint64_t slices,
                                  uint32_t row, uint64_t ns, const struct moment *whole)
{
    if (ns == 0) {
        return key;
    }
    key.slices = slices;
    const struct period_key *open = &slicing->open;
    if (key.group != open->group || key.slice != open->slice || key.slices != open->slices) {
        close_period(slicing);
        slicing->open = key;
    }
    struct piece *piece = &slicing->piece_of_row[row];
    if (piece->ns == 0) {
        slicing->open_rows[slicing->open_count++] = row;
        slicing->piece_count++;
    }
    piece->ns += ns;
    if (whole) {
        piece->samples += moment_is_sample(whole);
        piece->variance += whole->variance;
    }
    key.slice = (int64_t)((uint64_t)key.slice + slices);
    return key;
}

/* A wait has a part in the rest of its first slice, its whole slices and the start of its last, so
 * that any range of slices gets exactly its share. */
static void add_moment(struct slicing *slicing, const struct placed_moment *placed)
{
    const struct moment *moment = placed->moment;
    int64_t offset_ns = (int64_t)((uint64_t)moment->time_ns - (uint64_t)slicing->origin_ns);
    int64_t into_slice_ns = offset_ns % slicing->slice_ns;
    struct period_key key = {
        .group = placed->group,
        .slice = offset_ns / slicing->slice_ns - (into_slice_ns < 0),
    };
    uint64_t slice_ns = (uint64_t)slicing->slice_ns;
    uint64_t head_ns = (uint64_t)(slicing->slice_ns - into_slice_ns) % slice_ns;
    if (!moment->is_waiting || moment->ns <= head_ns) {
        add_part(slicing, key, 1, placed->row, moment->ns, moment);
        return;
    }
    uint64_t whole_slices = (moment->ns - head_ns) / slice_ns;
    key = add_part(slicing, key, 1, placed->row, head_ns, NULL);
    key = add_part(slicing, key, whole_slices, placed->row, whole_slices * slice_ns, NULL);
    add_part(slicing, key, 1, placed->row, (moment->ns - head_ns) % slice_ns, NULL);
}

/* Gives up if there are too many pieces, unless longer slices would leave no timeline. */
static bool try_slices(struct slicing *slicing, int64_t slice_ns)
{
    const struct history *history = slicing->history;
    bool is_longest =
        history_offset_ns(history, history->last_ns) / FEWEST_SLICES < (uint64_t)slice_ns;
    slicing->slice_ns = slice_ns;
    slicing->piece_count = slicing->periods.size = slicing->pieces.size = 0;
    slicing->last_written = (struct period_key){0};
    bool fits = true;
    for (size_t i = 0; fits && i < history->count; i++) {
        add_moment(slicing, &slicing->moments[i]);
        fits = slicing->piece_count <= MOST_PIECES || is_longest;
    }
    close_period(slicing);
    return fits;
}

/* Slices are 1, 2 or 5 times a power of ten, so that their edges are round numbers. */
static void cut_into_slices(struct slicing *slicing)
{
    bool is_done = slicing->history->count <= MOST_PIECES && try_slices(slicing, 1);
    for (int64_t power = SHORTEST_SLICE_NS; !is_done; power *= 10) {
        is_done = try_slices(slicing, power) || try_slices(slicing, 2 * power) ||
                  try_slices(slicing, 5 * power);
    }
}

const char *page_write_periods(struct json *json, const struct history *history,
                               const struct placed_moment *moments, uint32_t row_count,
                               int64_t origin_ns)
{
    struct slicing slicing = {
        .history = history,
        .moments = moments,
        .origin_ns = origin_ns,
        .piece_of_row = pool_alloc(row_count, sizeof *slicing.piece_of_row),
        .open_rows = pool_alloc(row_count, sizeof *slicing.open_rows),
    };
    cut_into_slices(&slicing);
    json_signed(json, "sliceNs", slicing.slice_ns);
    json_text(json, "periods", slicing.periods.text ? slicing.periods.text : "");
    return slicing.pieces.text ? slicing.pieces.text : "";
}
