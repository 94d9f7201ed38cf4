/* The lines of `prof top`, the same for a terminal and for plain snapshots. Each call prints inert
 * text, and those for one line print no newline. `width` decides which columns there are. */
#ifndef PROF_LIVE_LINES_H
#define PROF_LIVE_LINES_H

#include "live/rows.h"

#include <stdio.h>

/* The program, and how fresh and complete the data is. Returns whether something is amiss. */
bool lines_print_status(FILE *out, const struct model *model, const struct choices *choices,
                        int width);

/* Which time is shown, and how much of it there is. */
void lines_print_choices(FILE *out, const struct snapshot *snapshot, const struct choices *choices,
                         const struct top_rows *rows);

/* The worst stall, else what is wrong, else nothing. Returns whether it is a stall. */
bool lines_print_alert(FILE *out, const struct model *model);

void lines_print_heading(FILE *out, const struct choices *choices, int width);
void lines_print_row(FILE *out, const struct top_rows *rows, size_t index,
                     const struct choices *choices, int width);

/* Why there are no rows. */
void lines_print_emptiness(FILE *out, const struct snapshot *snapshot,
                           const struct choices *choices);

/* Lines about a thread and its stack, then about its mutex's holder, in `most_lines` at most. */
void lines_print_details(FILE *out, const struct thread_row *thread, size_t most_lines);

#endif
