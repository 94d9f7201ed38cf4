/* A growing array of pointers. All zeros is an empty list. */
#ifndef PROF_READER_LIST_H
#define PROF_READER_LIST_H

#include <stdbool.h>
#include <stdlib.h>

struct list {
    void **items;
    size_t count;
    size_t capacity;
};

/* Returns false, changing nothing, if memory runs out. */
static inline bool list_push(struct list *list, void *item)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 4;
        void **items = realloc(list->items, capacity * sizeof *items);
        if (!items) {
            return false;
        }
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = item;
    return true;
}

/* NULL after the last item. */
static inline void *list_get(const struct list *list, size_t index)
{
    return index < list->count ? list->items[index] : NULL;
}

/* `compare` is given pointers to the items. */
static inline void list_sort(struct list *list, int (*compare)(const void *, const void *))
{
    if (list->count > 1) {
        qsort(list->items, list->count, sizeof *list->items, compare);
    }
}

static inline void list_clear(struct list *list)
{
    free(list->items);
    *list = (struct list){0};
}

#endif
