/* Writes JSON as it goes. `key` is NULL in an array, and for the outermost value. */
#ifndef PROF_TEXT_JSON_H
#define PROF_TEXT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set the first two fields and zero the rest. */
struct json {
    FILE *out;
    bool is_compact; /* one line, instead of indented ones */
    int depth;
    bool has_member;
};

/* `bracket` is one of { and [, or } and ]. */
void pretty_open(struct json *json, const char *key, char bracket);
void pretty_close(struct json *json, char bracket);

void pretty_text(struct json *json, const char *key, const char *text);
void pretty_number(struct json *json, const char *key, uint64_t number);
void pretty_time(struct json *json, const char *key, int64_t ns);
void pretty_boolean(struct json *json, const char *key, bool value);

/* A value that is JSON already. */
void json_literal(struct json *json, const char *key, const char *literal);

#endif
