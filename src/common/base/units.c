#include "base/units.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define SECOND UINT64_C(1000000000)
#define KIBI UINT64_C(1024)
#define KILO UINT64_C(1000)

enum { LONGEST_UNIT = 15 };

struct unit {
    const char *names; /* in lower case, each between two spaces */
    uint64_t factor;
};

struct quantity {
    const struct unit *units; /* ends with a factor of 0 */
    const char *unit_advice;
    bool may_have_several_terms;
};

static const struct unit duration_units[] = {
    {" ns ", 1},
    {" us \xc2\xb5s \xce\xbcs usec ", 1000},
    {" ms msec millisecond milliseconds ", 1000000},
    {" s sec secs second seconds ", SECOND},
    {" m min mins minute minutes ", 60 * SECOND},
    {" h hr hrs hour hours ", 3600 * SECOND},
    {" d day days ", 86400 * SECOND},
    {" w week weeks ", 604800 * SECOND},
    {NULL, 0},
};

static const struct unit size_units[] = {
    {"  b byte bytes ", 1},      {" k ki kib ", KIBI},
    {" m mi mib ", KIBI << 10},  {" g gi gib ", KIBI << 20},
    {" t ti tib ", KIBI << 30},  {" kb ", KILO},
    {" mb ", 1000 * KILO},       {" gb ", 1000000 * KILO},
    {" tb ", 1000000000 * KILO}, {NULL, 0},
};

static const struct unit rate_units[] = {{"  hz ", 1}, {" k khz ", KILO}, {NULL, 0}};
static const struct unit no_units[] = {{"  ", 1}, {NULL, 0}};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (strncmp(text, "\xc2\xa0", 2) != 0) { /* a no-break space, as pasted from documents */
            return text;
        }
        text += 2;
    }
}

/* Reads a decimal number as digits / scale. */
static const char *read_number(const char **cursor, uint64_t *digits, uint64_t *scale)
{
    const char *text = *cursor;
    if (*text == '-') {
        return "it must not be negative";
    }
    if (!is_digit(text[0]) && !(text[0] == '.' && is_digit(text[1]))) {
        return "a number is missing";
    }
    bool in_fraction = false;
    *digits = 0;
    *scale = 1;
    for (; is_digit(*text) || (*text == '.' && !in_fraction); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        if (*digits > UINT64_MAX / 10 - 1 || *scale > UINT64_MAX / 10) {
            return "the number has too many digits";
        }
        *digits = 10 * *digits + (uint64_t)(*text - '0');
        *scale *= in_fraction ? 10 : 1;
    }
    if (*text == ',') {
        return "a comma is ambiguous: write fractions with a point, and no thousands separator";
    }
    *cursor = text;
    return NULL;
}

/* Returns the unit's factor, or 0. */
static uint64_t read_unit(const char **cursor, const struct unit *units)
{
    size_t length = strcspn(*cursor, "0123456789. \t\r\n");
    if (length > LONGEST_UNIT) {
        return 0;
    }
    char word[LONGEST_UNIT + 3] = " ";
    for (size_t i = 0; i < length; i++) {
        char c = (*cursor)[i];
        word[i + 1] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    word[length + 1] = ' ';
    *cursor += length;
    while (units->factor && !strstr(units->names, word)) {
        units++;
    }
    return units->factor;
}

static const char *parse_quantity(const char *text, const struct quantity *quantity, uint64_t *out)
{
    __extension__ unsigned __int128 total = 0;
    text = skip_blanks(text);
    do {
        uint64_t digits;
        uint64_t scale;
        const char *problem = read_number(&text, &digits, &scale);
        if (problem) {
            return problem;
        }
        text = skip_blanks(text);
        bool is_bare_zero = digits == 0 && *text == '\0';
        __extension__ unsigned __int128 factor = read_unit(&text, quantity->units);
        if (!factor && !is_bare_zero) {
            return quantity->unit_advice;
        }
        if (factor == 1 && scale > 1) {
            return "it must be a whole number";
        }
        total += factor * digits / scale;
        if (total > INT64_MAX) {
            return "it is too large";
        }
        text = skip_blanks(text);
    } while (*text && quantity->may_have_several_terms);

    if (*text) {
        return "there is more text after the value";
    }
    *out = (uint64_t)total;
    return NULL;
}

const char *parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct quantity duration = {
        .units = duration_units,
        .unit_advice = "it needs one of the units ms, s, m, h, d or w, as in 90s",
        .may_have_several_terms = true,
    };
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] == 'M') {
        return "M could mean minutes, months or megabytes: write m for minutes";
    }
    return parse_quantity(text, &duration, nanoseconds);
}

const char *parse_size(const char *text, uint64_t *bytes)
{
    static const struct quantity size = {
        .units = size_units,
        .unit_advice = "the unit must be one of B, K, M, G, T, KiB, MiB, kB, MB and so on",
    };
    return parse_quantity(text, &size, bytes);
}

const char *parse_rate(const char *text, uint64_t *hertz)
{
    static const struct quantity rate = {
        .units = rate_units,
        .unit_advice = "the unit must be Hz, kHz or none",
    };
    return parse_quantity(text, &rate, hertz);
}

const char *parse_count(const char *text, uint64_t *count)
{
    static const struct quantity whole_number = {
        .units = no_units,
        .unit_advice = "it must be a plain number",
    };
    return parse_quantity(text, &whole_number, count);
}

const char *parse_switch(const char *text, uint64_t *is_on)
{
    enum { OFF = 1, ON };
    static const struct unit words[] = {
        {" false f no n off disable disabled ", OFF},
        {" true t yes y on enable enabled ", ON},
        {NULL, 0},
    };
    const char *rest = skip_blanks(text);
    uint64_t word = read_unit(&rest, words);
    uint64_t number = word == ON;
    if (word ? *skip_blanks(rest) != '\0' : parse_count(text, &number) != NULL) {
        return "it must be 1, true, yes or on, or else 0, false, no or off";
    }
    *is_on = number != 0;
    return NULL;
}
