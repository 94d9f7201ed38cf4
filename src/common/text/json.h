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
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_text(struct json *json, const char *key, const char *text);
void json_number(struct json *json, const char *key, uint64_t number);
void json_time(struct json *json, const char *key, int64_t ns);
void json_boolean(struct json *json, const char *key, bool value);

/* A value that is JSON already. */
void json_literal(struct json *json, const char *key, const char *literal);

#endif
