/* What `prof top` remembers of passes through regions: sums since it began, and the histograms of
 * the last minute. All zeros is empty. */
#ifndef PROF_LIVE_PASS_WINDOW_H
#define PROF_LIVE_PASS_WINDOW_H

#include "export/region_table.h"

/* The passes that one thread ended with one set of tags. */
struct pass_sum {
    const struct prof_thread_info *thread;
    const struct prof_tags *tags;
    /* Not part of the key. */
    struct pass_figures total;
    struct pass_figures recent; /* only in copies */
};

struct pass_window {
    struct table sums;
    struct recent_counts *oldest;
    struct recent_counts *newest;
};

struct pass_snapshot {
    struct pass_sum *sums;
    size_t count;
    /* Histograms come about once a second, so these differ from the time of the samples on show. */
    int64_t since_ns;
    int64_t until_ns;
};

/* `kept` must last until the window is cleared. */
void pass_window_add(struct pass_window *window, const struct prof_event *event,
                     const struct prof_tags *kept);
void pass_window_clear(struct pass_window *window);

struct pass_snapshot pass_window_copy(const struct pass_window *window, int64_t since_ns,
                                      int64_t last_ns);
void pass_snapshot_free(struct pass_snapshot *snapshot);

#endif
