/* A line of a perf map: "START SIZE name", with the numbers in hexadecimal. */
#ifndef PROF_FORMAT_PERF_MAP_LINE_H
#define PROF_FORMAT_PERF_MAP_LINE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct perf_map_line {
    uint64_t start;
    uint64_t size;
    const char *name; /* within the text */
    size_t name_length;
};

static inline bool perf_map_take_number(const char **cursor, uint64_t *number)
{
    char *rest;
    *number = strtoull(*cursor, &rest, 16);
    bool is_number = rest != *cursor && (*rest == ' ' || *rest == '\t');
    *cursor = rest + strspn(rest, " \t");
    return is_number;
}

/* Returns false for any other line. */
static inline bool perf_map_line_parse(const char *text, struct perf_map_line *line)
{
    if (!perf_map_take_number(&text, &line->start) || !perf_map_take_number(&text, &line->size)) {
        return false;
    }
    line->name = text;
    line->name_length = strcspn(text, "\r\n");
    return line->size > 0 && line->size <= INT32_MAX && line->name_length > 0;
}

#endif
