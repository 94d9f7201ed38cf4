/* The one writer of JSON. It takes values only, and escapes keys and text alike, so nothing that a
 * log holds can break what it writes. `key` is NULL in an array, and for the outermost value. */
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

void json_null(struct json *json, const char *key);
void json_boolean(struct json *json, const char *key, bool value);
void json_number(struct json *json, const char *key, uint64_t number);
void json_signed(struct json *json, const char *key, int64_t number);
void json_double(struct json *json, const char *key, double number); /* null unless it is finite */
void json_ms(struct json *json, const char *key, uint64_t ns);       /* as exact milliseconds */

/* Safe within HTML too. Invalid bytes become U+FFFD. */
void json_text(struct json *json, const char *key, const char *text);

/* Text as terminals show it, for tools that print it: control characters and invalid bytes are
 * spelled out. */
void json_inert(struct json *json, const char *key, const char *text);
__attribute__((format(printf, 3, 4))) void json_format(struct json *json, const char *key,
                                                       const char *format, ...);

/* An array whose members `statement` writes, once for each `index` below `count`. */
#define JSON_ARRAY(json, key, index, count, statement)                                             \
    do {                                                                                           \
        json_open((json), (key), '[');                                                             \
        for (uint32_t index = 0; (index) < (count); (index)++) {                                   \
            statement;                                                                             \
        }                                                                                          \
        json_close((json), ']');                                                                   \
    } while (0)

#define JSON_NUMBERS(json, key, index, count, value)                                               \
    JSON_ARRAY(json, key, index, count, json_number((json), NULL, (value)))

#endif
