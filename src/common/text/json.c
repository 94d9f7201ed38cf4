#include "text/json.h"

#include "text/inert.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum { NS_PER_MS = 1000000, MS_DECIMALS = 6 };

static void begin_line(const struct json *json)
{
    if (!json->is_compact) {
        fprintf(json->out, "\n%*s", 2 * json->depth, "");
    }
}

static void begin_member(struct json *json, const char *key)
{
    if (json->has_member) {
        fputc(',', json->out);
    }
    if (json->depth > 0) {
        begin_line(json);
    }
    if (key) {
        inert_print_json(json->out, key, false);
        fputs(json->is_compact ? ":" : ": ", json->out);
    }
    json->has_member = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_member(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->has_member = false;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->has_member) {
        begin_line(json);
    }
    fputc(bracket, json->out);
    json->has_member = true;
    if (json->depth == 0) {
        fputc('\n', json->out);
    }
}

void json_text(struct json *json, const char *key, const char *text)
{
    begin_member(json, key);
    inert_print_json(json->out, text, false);
}

void json_inert(struct json *json, const char *key, const char *text)
{
    begin_member(json, key);
    inert_print_json(json->out, text, true);
}

void json_format(struct json *json, const char *key, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    json_inert(json, key, size < 0 ? "(out of memory)" : text);
    free(size < 0 ? NULL : text);
}

void json_number(struct json *json, const char *key, uint64_t number)
{
    begin_member(json, key);
    fprintf(json->out, "%" PRIu64, number);
}

void json_signed(struct json *json, const char *key, int64_t number)
{
    begin_member(json, key);
    fprintf(json->out, "%" PRId64, number);
}

void json_double(struct json *json, const char *key, double number)
{
    begin_member(json, key);
    fprintf(json->out, isfinite(number) ? "%.9g" : "null", number);
}

void json_ms(struct json *json, const char *key, uint64_t ns)
{
    json_number(json, key, ns / NS_PER_MS);
    int decimals = MS_DECIMALS;
    uint64_t fraction = ns % NS_PER_MS;
    for (; fraction > 0 && fraction % 10 == 0; fraction /= 10) {
        decimals--;
    }
    if (fraction > 0) {
        fprintf(json->out, ".%0*" PRIu64, decimals, fraction);
    }
}

void json_boolean(struct json *json, const char *key, bool value)
{
    begin_member(json, key);
    fputs(value ? "true" : "false", json->out);
}

void json_null(struct json *json, const char *key)
{
    begin_member(json, key);
    fputs("null", json->out);
}
