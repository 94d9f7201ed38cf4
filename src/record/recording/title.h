/* The title that a server gives a process, by writing over the arguments of main. */
#ifndef PROF_RECORDING_TITLE_H
#define PROF_RECORDING_TITLE_H

#include <stdbool.h>

void title_watch(const char *first_argument);

/* Keeps the role, so that "postgres: ann shop 10.0.0.7(5121) idle" is one title for all of ann's
 * sessions, whatever they do. */
void title_cut_details(char *text);

/* These two need the recorder's lock. */

/* Reads it again. Returns whether it has changed. */
bool title_refresh(void);

/* As last read. It is empty if the program has set none. */
const char *title_text(void);

#endif
