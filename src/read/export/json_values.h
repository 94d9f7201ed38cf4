/* The values that the JSON formats need, besides the basic ones. */
#ifndef PROF_EXPORT_JSON_VALUES_H
#define PROF_EXPORT_JSON_VALUES_H

#include "export/table.h"
#include "text/json.h"

void json_double(struct json *json, const char *key, double value);

/* Nanoseconds as exact milliseconds. */
void json_ms(struct json *json, const char *key, uint64_t ns);

/* Text as terminals show it, since other tools print it: control characters and invalid bytes are
 * spelled out. */
void json_inert(struct json *json, const char *key, const char *text);
void json_inert_array(struct json *json, const char *key, const struct table *texts);
__attribute__((format(printf, 3, 4))) void json_format(struct json *json, const char *key,
                                                       const char *format, ...);

/* An array that holds one literal `count` times. */
void json_repeat(struct json *json, const char *key, const char *literal, size_t count);

/* An array with one number for each `index` below `count`. */
#define JSON_NUMBERS(json, key, index, count, value)                                               \
    do {                                                                                           \
        json_open((json), (key), '[');                                                             \
        for (uint32_t index = 0; (index) < (count); (index)++) {                                   \
            json_number((json), NULL, (value));                                                    \
        }                                                                                          \
        json_close((json), ']');                                                                   \
    } while (0)

#endif
