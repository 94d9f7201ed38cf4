/* Text as a terminal lays it out, where a character takes no, one or two cells. */
#ifndef PROF_LIVE_CELLS_H
#define PROF_LIVE_CELLS_H

#include <stddef.h>
#include <stdio.h>
#include <wchar.h>

/* Collects what is printed to `out`. */
struct text {
    FILE *out;
    char *bytes;
    size_t size;
};

FILE *text_begin(struct text *text);

/* The caller frees the result. */
char *text_end(struct text *text);

/* Takes the first character off valid UTF-8, and returns its width. One that the locale cannot show
 * becomes a question mark. */
int cells_take(const char **text, wchar_t *character);

/* Ends the text and prints it in exactly `width` cells. A cut is marked. */
void cells_print(FILE *out, struct text *text, int width);

#endif
