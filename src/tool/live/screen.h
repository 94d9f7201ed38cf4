/* The state of `prof top` on a terminal. screen.c runs it, keys.c changes it and draw.c shows it.
 */
#ifndef PROF_LIVE_SCREEN_H
#define PROF_LIVE_SCREEN_H

#include "live/rows.h"

struct cursor {
    uint64_t key; /* of the selected row; 0 until the user moves, and then it is the first */
    size_t index; /* where that row is, or was last */
    size_t first_shown;
};

struct screen {
    struct model *model;
    struct choices *choices;
    struct top_rows rows;
    struct cursor cursors[TOP_VIEWS];
    size_t page_rows; /* as last drawn */
    bool has_colors;
    bool shows_help;
    bool shows_whole_stack;
    bool wants_snapshot;
    bool wants_to_quit;

    /* While a filter is typed. It takes effect with each key. */
    bool is_typing;
    enum top_filter typed_filter;
    char before_typing[FILTER_SIZE];
};

/* Works out the rows anew, and finds the selected one among them. */
void screen_rebuild(struct screen *screen);

void screen_handle_key(struct screen *screen, int key);

void screen_prepare_colors(struct screen *screen);
void screen_draw(struct screen *screen);

#endif
