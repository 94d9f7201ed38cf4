/* Numbers as people read them: printf("%s", duration_text(ns).text). */
#ifndef PROF_TEXT_QUANTITY_H
#define PROF_TEXT_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

struct short_text {
    char text[48];
};

struct short_text duration_text(uint64_t ns);                /* "1.25 s" */
struct short_text size_text(uint64_t bytes);                 /* "3.4 MiB" */
struct short_text share_text(uint64_t part, uint64_t whole); /* "12.5%" */
struct short_text clock_text(int64_t unix_ns); /* "2026-01-31 14:30:05.250", in local time */

/* With a ">" in front if it was longer than that. */
struct short_text least_duration_text(uint64_t ns, bool was_longer);

/* The "s" of a plural. */
const char *plural(uint64_t count);

#endif
