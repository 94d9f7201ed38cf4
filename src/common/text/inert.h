/* Prints names from the profiled program so that they stay text, whatever bytes they hold. */
#ifndef PROF_TEXT_INERT_H
#define PROF_TEXT_INERT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Returns the size of the character that starts `text`, or 0 if it is not valid UTF-8. */
size_t utf8_decode(const char *text, uint32_t *character);

/*
 * Prints one line of valid UTF-8. Invalid bytes, control characters and the characters that
 * reorder or break a line become escapes such as \x1b and \u202e.
 */
void inert_print(FILE *out, const char *text);

/* The same, also escaping the ASCII characters in `reserved`. */
void inert_print_reserving(FILE *out, const char *text, const char *reserved);

/* What inert_print would print. The caller frees it. NULL if memory runs out. */
char *inert_copy(const char *text);

/* For json.c: prints a JSON string that holds the text, or what inert_print makes of it. */
void inert_print_json(FILE *out, const char *text, bool spells_out);

#endif
