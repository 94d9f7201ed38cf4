/* The rows of a view of `prof top`, worked out from a snapshot. */
#ifndef PROF_LIVE_ROWS_H
#define PROF_LIVE_ROWS_H

#include "live/choices.h"
#include "live/model.h"

struct top_row {
    uint64_t key; /* the same in every snapshot: from its names, or its thread's identity */
    const struct prof_node *node;    /* in the views of functions */
    const struct thread_row *thread; /* in that of threads */
    bool is_open;
    const char *group; /* its name, if the row heads one; the node is then the group's root */
    const struct region_row *region; /* in that of regions */
};

/* All zeros is empty. */
struct top_rows {
    struct top_row *list;
    size_t count;
    size_t capacity;
    prof_profile *profile;
    const struct prof_node *root; /* NULL in the view of threads */
    struct region_table regions;
    uint64_t regions_period_ns; /* that their passes ended in */
    struct table branches;      /* which are open; this outlasts the snapshots */
    bool opens_all;             /* that are not tiny, where there are no keys to open them */
};

void top_rows_build(struct top_rows *rows, const struct model *model,
                    const struct choices *choices);
void top_rows_release(struct top_rows *rows);

/* These two take effect at the next build. */
void top_rows_set_open(struct top_rows *rows, uint64_t key, bool is_open);

/* Opens the heaviest callee again and again, from a row of the tree or from the root for NULL,
 * until a function outweighs its callees. Returns that one's key. */
uint64_t top_rows_open_hot_path(struct top_rows *rows, const struct top_row *from);

/* Whether it has lasted, and is not just blocked, as every idle thread is. */
bool state_is_alarming(const struct thread_state *state);

/* The worst stall first. For qsort on top_rows. */
int compare_stalls_of_rows(const void *left, const void *right);

#endif
