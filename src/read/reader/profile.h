/* What is behind a profile's handle. */
#ifndef PROF_READER_PROFILE_H
#define PROF_READER_PROFILE_H

#include "reader/grouping.h"
#include "reader/list.h"
#include "reader/store.h"

#include <string.h>

enum { VIEW_COUNT = PROF_VIEW_INVERTED + 1 };

struct prof_profile {
    struct store *store; /* NULL in a group, which its parent owns */
    struct arena arena;
    const char *name;
    struct prof_totals totals;
    struct list stacks;
    struct number_map ns_by_stack; /* by address */
    struct number_map variances;   /* likewise, the bits of a double; empty for time */
    bool is_loading;               /* the weights are still in the store's stacks */

    struct list notes;
    struct intern_table known_notes;
    struct intern_table note_texts;

    struct grouping grouping;
    struct list groups;
    struct intern_table groups_by_key;
    bool are_groups_sorted;
    uint32_t named_after_thread; /* in a group: the id of the thread's latest name */
    const char *named_after_title;

    struct arena view_arena;
    const struct prof_node *views[VIEW_COUNT];
};

static inline double profile_variance(const prof_profile *profile, const struct prof_stack *stack)
{
    uint64_t bits = number_map_get(&profile->variances, (uintptr_t)stack);
    double variance;
    memcpy(&variance, &bits, sizeof variance);
    return variance;
}

#endif
