/* The two ways in which `prof top` shows a model. Both return an exit status, having said why. */
#ifndef PROF_LIVE_DISPLAY_H
#define PROF_LIVE_DISPLAY_H

#include "live/choices.h"
#include "live/model.h"

struct display_options {
    uint64_t interval_ns;
    unsigned long count; /* of plain snapshots; 0: no limit */
    bool has_chosen_view;
    bool has_chosen_time; /* recent or cumulative */
};

int plain_run(struct model *model, struct choices *choices, const struct display_options *options);

/* Falls back on plain_run where there is no terminal that it can use. */
int screen_run(struct model *model, struct choices *choices, const struct display_options *options);

#endif
