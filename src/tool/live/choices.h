/* What the user of `prof top` has asked to see. */
#ifndef PROF_LIVE_CHOICES_H
#define PROF_LIVE_CHOICES_H

#include "text/metric.h"

#include <prof/reader.h>

enum top_view { TOP_FLAT, TOP_TREE, TOP_THREADS, TOP_REGIONS, TOP_VIEWS };

/* For threads, the first two are by how badly each is stuck, and by id. For regions, they are
 * by total time and by the 99th percentile. */
enum top_order { ORDER_FIRST, ORDER_SECOND, ORDER_NAME, TOP_ORDERS };

enum top_filter { BY_THREAD, BY_REGION, BY_LABEL, BY_SEARCH, TOP_FILTERS };

/* The flat view can be split, by any of split_names. */
enum { SPLIT_NONE, TOP_SPLITS = 7 };

enum { FILTER_SIZE = 256 };

struct choices {
    enum top_view view;
    enum top_order orders[TOP_VIEWS];
    size_t split;
    enum metric metric; /* a key switches between the two of time */
    bool is_cumulative;
    bool is_frozen;
    int64_t window_ns;
    char filters[TOP_FILTERS][FILTER_SIZE]; /* empty: not set */
};

extern const char *const view_names[TOP_VIEWS];
extern const char *const order_names[TOP_VIEWS][TOP_ORDERS];
extern const char *const split_names[TOP_SPLITS]; /* as prof_profile_new takes them */
extern const char *const filter_names[TOP_FILTERS];

/* What the view on show is split by, or NULL. */
const char *choices_split(const struct choices *choices);

/* The filters by thread, region and label. Each is a name or a shell pattern. */
bool choices_take(const struct choices *choices, const struct prof_thread_info *thread,
                  const struct prof_tags *tags);

/* Whether the text holds what is searched for, in either case. True with no search. */
bool choices_find(const struct choices *choices, const char *text);
bool choices_find_in_stack(const struct choices *choices, const struct prof_stack *stack);

#endif
