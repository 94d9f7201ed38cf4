/* Durations, sizes and counts as people type them. Parsing does not depend on the locale.
 * Each call returns NULL, or else a phrase that says what is wrong with the text. */
#ifndef PROF_BASE_UNITS_H
#define PROF_BASE_UNITS_H

#include <stdint.h>

/* "90s", "1.5m", "500 ms", "1h30m", "2 days". A bare number other than 0 is ambiguous. */
const char *parse_duration(const char *text, uint64_t *nanoseconds);

/* "100M" and "100MiB" count in 1,024s, "100MB" and "100 mb" in 1,000s; a bare number is bytes. */
const char *parse_size(const char *text, uint64_t *bytes);

/* "250", "1k", "2.5 kHz". */
const char *parse_rate(const char *text, uint64_t *hertz);

/* A whole number. */
const char *parse_count(const char *text, uint64_t *count);

/* "1", "true", "Yes", "ON" give 1, as does any other number but 0; their opposites give 0. */
const char *parse_switch(const char *text, uint64_t *is_on);

#endif
