#include "text/inert.h"

#include <stdlib.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

size_t utf8_decode(const char *text, uint32_t *character)
{
    static const uint32_t smallest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *character = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) {
        return 0;
    }
    size_t size = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < smallest_of_size[size] || value > 0x10ffff || is_surrogate) {
        return 0;
    }
    *character = value;
    return size;
}

static bool is_active(uint32_t character)
{
    bool is_control = character < 0x20 || (character >= 0x7f && character <= 0x9f);
    bool is_direction_mark = character == 0x061c || character == 0x200e || character == 0x200f;
    bool is_separator_or_override = character >= 0x2028 && character <= 0x202e;
    bool is_isolate = character >= 0x2066 && character <= 0x2069;
    return is_control || is_direction_mark || is_separator_or_override || is_isolate;
}

/* The size of the longest start of `text` that may be printed as it is. */
static size_t plain_prefix(const char *text, const char *reserved)
{
    size_t done = 0;
    for (;;) {
        uint32_t character;
        size_t size = utf8_decode(text + done, &character);
        if (size == 0 || is_active(character) || (size == 1 && strchr(reserved, text[done]))) {
            return done;
        }
        done += size;
    }
}

static const char *print_plain_prefix(FILE *out, const char *text, const char *reserved)
{
    size_t size = plain_prefix(text, reserved);
    fwrite(text, 1, size, out);
    return text + size;
}

/* Prints the escape of the first character without its backslash. Returns the rest of the text. */
static const char *spell_out(FILE *out, const char *text)
{
    uint32_t character;
    size_t size = utf8_decode(text, &character);
    fprintf(out, size > 1 ? "u%04x" : "x%02x", size > 1 ? character : (unsigned char)*text);
    return text + (size ? size : 1);
}

void inert_print_reserving(FILE *out, const char *text, const char *reserved)
{
    while (*(text = print_plain_prefix(out, text, reserved))) {
        fputc('\\', out);
        text = spell_out(out, text);
    }
}

void inert_print(FILE *out, const char *text)
{
    inert_print_reserving(out, text, "");
}

char *inert_copy(const char *text)
{
    char *copy = NULL;
    size_t size;
    FILE *out = open_memstream(&copy, &size);
    if (!out) {
        return NULL;
    }
    inert_print(out, text);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        free(copy);
        return NULL;
    }
    return copy;
}

void inert_print_json(FILE *out, const char *text, bool spells_out)
{
    fputc('"', out);
    while (*(text = print_plain_prefix(out, text, "\"\\<"))) {
        uint32_t character = REPLACEMENT_CHARACTER;
        size_t size = utf8_decode(text, &character);
        if (spells_out && (size == 0 || is_active(character))) {
            fputs("\\\\", out);
            text = spell_out(out, text);
        } else {
            fprintf(out, character == '"' || character == '\\' ? "\\%c" : "\\u%04x", character);
            text += size ? size : 1;
        }
    }
    fputc('"', out);
}
