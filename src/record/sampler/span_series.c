/* Loads here are relaxed because the thread reads its own stores. */
#include "sampler/span_series.h"

#include <string.h>

enum {
    MAX_LABELLED_SERIES = MAX_SERIES / 4 * 3,
    /* New series leave a part of the arena for the rows of the old ones, which leave enough for all
     * of [other]. */
    ARENA_FOR_LABELLED = SPAN_ARENA_SIZE / 2,
    ARENA_FOR_SERIES = SPAN_ARENA_SIZE / 4 * 3,
    ARENA_FOR_ROWS = SPAN_ARENA_SIZE - (SPAN_ROWS + 4) * sizeof(struct span_row),
};

_Static_assert(sizeof(struct span_series) + sizeof OTHER_NAME < 3 * sizeof(struct span_row),
               "[other] always fits");

static void *take_from_arena(struct span_store *store, size_t size)
{
    void *block = memset(store->arena + store->arena_used, 0, size);
    store->arena_used += (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
    return block;
}

/* The slot that has this hash, or else the empty one where it belongs. */
static struct label_slot *find_label_slot(struct span_store *store, uint64_t hash)
{
    size_t index = hash % LABEL_SLOTS;
    while (store->label_slots[index].hash && store->label_slots[index].hash != hash) {
        index = (index + 1) % LABEL_SLOTS;
    }
    return &store->label_slots[index];
}

/* A label's value as the series have it, which is NULL if it is not set. Adds to `*sum` a hash of
 * it and its key. */
static const uint8_t *counted_value(struct span_store *store, const struct label *label,
                                    uint64_t *sum)
{
    uint8_t shown = atomic_load_explicit(&label->shown, memory_order_relaxed);
    if (!shown) {
        return NULL;
    }
    const uint8_t *value = label->values[shown - 1];
    uint64_t key_hash = series_hash(1, label->key);
    uint64_t hash = series_hash(key_hash, value);
    if (!find_label_slot(store, hash)->hash) {
        struct label_slot *key = find_label_slot(store, key_hash);
        if (key->value_count == MAX_LABEL_VALUES || store->label_count >= LABEL_SLOTS / 2) {
            *sum += key_hash;
            return (const uint8_t *)OTHER_NAME;
        }
        store->label_count += key->hash ? 1 : 2;
        *key = (struct label_slot){key_hash, key->value_count + 1};
        find_label_slot(store, hash)->hash = hash;
    }
    *sum += hash;
    return value;
}

static uint32_t label_limit_of(const struct prof_context *context)
{
    return atomic_load_explicit(&context->label_limit, memory_order_relaxed);
}

static void hash_labels(struct span_store *store, struct prof_context *context)
{
    context->labels_hash = 0;
    for (uint32_t i = 0; i < label_limit_of(context); i++) {
        counted_value(store, &context->labels[i], &context->labels_hash);
    }
    context->labels_hashed_for = store->first_id;
}

static struct span_series *new_series(struct span_store *store, const void *regions, uint32_t size,
                                      uint32_t region_count)
{
    struct span_series *series = take_from_arena(store, sizeof *series + size);
    series->context = (struct log_context){
        .text = memcpy(series + 1, regions, size), .size = size, .region_count = region_count};
    return series;
}

/* The series must be the last thing that was taken from the arena. */
static void append_labels(struct span_store *store, struct span_series *series,
                          const struct prof_context *context)
{
    uint8_t *text = (uint8_t *)(series + 1);
    uint8_t *end = text + series->context.size;
    for (uint32_t i = 0; i < label_limit_of(context); i++) {
        const struct label *label = &context->labels[i];
        const uint8_t *value = counted_value(store, label, &(uint64_t){0});
        if (value) {
            end = mempcpy(mempcpy(end, label->key, 1U + label->key[0]), value, 1U + value[0]);
        }
    }
    series->context.size = (uint32_t)(end - text);
    store->arena_used =
        ((size_t)(end - store->arena) + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
}

static struct span_series *publish(struct span_store *store, struct span_series *series)
{
    series->older = atomic_load_explicit(&store->newest_series, memory_order_relaxed);
    /* Pairs with the collector's load. */
    atomic_store_explicit(&store->newest_series, series, memory_order_release);
    return series;
}

/* NULL if it is new, and there is no room for it. */
static struct span_series *find_or_add(struct span_store *store, const struct prof_context *context,
                                       uint32_t depth, uint64_t labels_hash)
{
    uint64_t key = context->spans[depth].path_hash + labels_hash;
    size_t index = key % SERIES_SLOTS;
    while (store->series_slots[index] && store->series_slots[index]->key != key) {
        index = (index + 1) % SERIES_SLOTS;
    }
    bool has_room =
        labels_hash
            ? store->series_count < MAX_LABELLED_SERIES && store->arena_used < ARENA_FOR_LABELLED
            : store->series_count < MAX_SERIES && store->arena_used < ARENA_FOR_SERIES;
    if (store->series_slots[index] || !has_room) {
        return store->series_slots[index];
    }
    struct span_series *series =
        new_series(store, context->region_text, context->region_ends[depth + 1], depth + 1);
    series->key = key;
    if (labels_hash) {
        append_labels(store, series, context);
    }
    store->series_count++;
    store->series_slots[index] = series;
    return publish(store, series);
}

static bool ensure_row(struct span_store *store, struct span_series *series, uint32_t row)
{
    if (atomic_load_explicit(&series->rows[row], memory_order_relaxed)) {
        return true;
    }
    if (series != store->other_series && store->arena_used >= ARENA_FOR_ROWS) {
        return false;
    }
    /* Pairs with the collector's load. */
    atomic_store_explicit(&series->rows[row], take_from_arena(store, sizeof(struct span_row)),
                          memory_order_release);
    return true;
}

struct span_series *series_find(struct span_store *store, struct prof_context *context,
                                uint32_t depth, uint32_t row)
{
    if (context->labels_hashed_for != store->first_id) {
        hash_labels(store, context);
    }
    struct span_series *series = find_or_add(store, context, depth, context->labels_hash);
    series = series ? series : find_or_add(store, context, depth, 0);
    if (series && ensure_row(store, series, row)) {
        return series;
    }
    if (!store->other_series) {
        store->other_series =
            publish(store, new_series(store, OTHER_NAME, sizeof OTHER_NAME - 1, 1));
    }
    ensure_row(store, store->other_series, row);
    return store->other_series;
}
