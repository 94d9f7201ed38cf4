#include "export/json_values.h"

#include "export/allocate.h"
#include "text/inert.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

enum { NS_PER_MS = 1000000, NUMBER_SIZE = 32 };

void json_double(struct json *json, const char *key, double value)
{
    char number[NUMBER_SIZE];
    snprintf(number, sizeof number, "%.9g", value);
    json_literal(json, key, number);
}

void json_ms(struct json *json, const char *key, uint64_t ns)
{
    char number[NUMBER_SIZE];
    int size =
        snprintf(number, sizeof number, "%" PRIu64 ".%06" PRIu64, ns / NS_PER_MS, ns % NS_PER_MS);
    while (number[size - 1] == '0') {
        size--;
    }
    number[number[size - 1] == '.' ? size - 1 : size] = '\0';
    json_literal(json, key, number);
}

void json_inert(struct json *json, const char *key, const char *text)
{
    char *inert = must_have(inert_copy(text));
    json_text(json, key, inert);
    free(inert);
}

void json_inert_array(struct json *json, const char *key, const struct table *texts)
{
    json_open(json, key, '[');
    for (uint32_t i = 0; i < texts->count; i++) {
        json_inert(json, NULL, texts->rows[i]);
    }
    json_close(json, ']');
}

void json_format(struct json *json, const char *key, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    json_inert(json, key, must_have(size < 0 ? NULL : text));
    free(text);
}

void json_repeat(struct json *json, const char *key, const char *literal, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        json_literal(json, NULL, literal);
    }
    json_close(json, ']');
}
