/* Finds the histogram that a span is counted in. For the thread that owns the store.
 *
 * A series is known by a hash of its regions and labels. Names may be ever new, so there are three
 * limits, and past each of them a span still counts. A key's values after the first
 * MAX_LABEL_VALUES all become [other], so a label such as a request's id leaves the rest usable.
 * When three quarters of the series are taken, new ones have no labels. When all are, spans of new
 * regions count as the region [other]. */
#ifndef PROF_SAMPLER_SPAN_SERIES_H
#define PROF_SAMPLER_SPAN_SERIES_H

#include "sampler/span_store.h"

/* Extends a hash by a length byte and its text. Up to 7 bytes after the text are read too. */
static inline uint64_t series_hash(uint64_t hash, const uint8_t *text)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the shift drops the later bytes");
    for (size_t left = 1U + text[0];; left -= sizeof(uint64_t), text += sizeof(uint64_t)) {
        uint64_t word;
        __builtin_memcpy(&word, text, sizeof word);
        word = left < sizeof word ? word << 8 * (sizeof word - left) : word;
        __extension__ unsigned __int128 product =
            (unsigned __int128)(hash ^ word ^ 0xbf58476d1ce4e5b9U) * 0x9e3779b97f4a7c15U;
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
        if (left <= sizeof word) {
            return hash;
        }
    }
}

/* The series for the span at `depth` in the context. It has a row of this number. */
struct span_series *series_find(struct span_store *store, struct prof_context *context,
                                uint32_t depth, uint32_t row);

/* NULL unless it is at the first place where it might be, and the labels are as they were. */
static inline struct span_series *series_find_quickly(const struct span_store *store,
                                                      const struct prof_context *context,
                                                      uint64_t path_hash)
{
    uint64_t key = path_hash + context->labels_hash;
    struct span_series *series = store->series_slots[key % SERIES_SLOTS];
    return context->labels_hashed_for == store->first_id && series && series->key == key ? series
                                                                                         : NULL;
}

#endif
