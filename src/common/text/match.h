/* What a filter's text means, in every command: the very name, or else a shell pattern. */
#ifndef PROF_TEXT_MATCH_H
#define PROF_TEXT_MATCH_H

#include <stdbool.h>
#include <stdint.h>

bool name_matches(const char *pattern, const char *name);

/* A number is matched only by its digits. */
bool name_or_number_matches(const char *pattern, const char *name, uint32_t number);

/* `pattern` is KEY=VALUE, or KEY for any value. */
bool label_matches(const char *pattern, const char *key, const char *value);

#endif
