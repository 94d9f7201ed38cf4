#include "text/json.h"

#include "text/inert.h"

#include <inttypes.h>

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
        fprintf(json->out, "\"%s\":%s", key, json->is_compact ? "" : " ");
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
    inert_print_json(json->out, text);
}

void json_number(struct json *json, const char *key, uint64_t number)
{
    begin_member(json, key);
    fprintf(json->out, "%" PRIu64, number);
}

void json_time(struct json *json, const char *key, int64_t ns)
{
    begin_member(json, key);
    fprintf(json->out, "%" PRId64, ns);
}

void json_boolean(struct json *json, const char *key, bool value)
{
    json_literal(json, key, value ? "true" : "false");
}

void json_literal(struct json *json, const char *key, const char *literal)
{
    begin_member(json, key);
    fputs(literal, json->out);
}
