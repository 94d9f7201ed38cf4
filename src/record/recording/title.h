/* The title that a server gives a process, by writing over the arguments of main. */
#ifndef PROF_RECORDING_TITLE_H
#define PROF_RECORDING_TITLE_H

#include <stdbool.h>

void title_watch(const char *first_argument);

/* These two need the recorder's lock. */

/* Reads it again. Returns whether it has changed. */
bool title_refresh(void);

/* As last read. It is empty if the program has set none. */
const char *title_text(void);

#endif
