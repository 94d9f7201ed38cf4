#include "reader/times.h"

#include "base/clock.h"
#include "base/units.h"
#include "reader/report.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { MAX_TIME_TEXT = 64, FIRST_YEAR = 1970, LAST_YEAR = 2261 };
#define SECOND_NS ((int64_t)NS_PER_SECOND)

/* Each of these takes and returns the rest of the text, where NULL means that it did not match. */

static const char *take_number(const char *text, int digits, int highest, int *number)
{
    *number = 0;
    for (int i = 0; text && i < digits; i++) {
        if (!isdigit((unsigned char)text[i])) {
            return NULL;
        }
        *number = 10 * *number + (text[i] - '0');
    }
    return text && *number <= highest ? text + digits : NULL;
}

static const char *take_word(const char *text, const char *word)
{
    return text && strncmp(text, word, strlen(word)) == 0 ? text + strlen(word) : NULL;
}

static const char *take_date(const char *text, const char *separator, struct tm *date)
{
    int year;
    int month;
    int day;
    text = take_word(take_number(text, 4, LAST_YEAR, &year), separator);
    text = take_word(take_number(text, 2, 12, &month), separator);
    text = take_number(text, 2, 31, &day);
    *date = (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    timegm(date); /* moves a day that does not exist into another month */
    return year >= FIRST_YEAR && date->tm_mon == month - 1 ? text : NULL;
}

static const char *take_fraction(const char *text, int64_t *ns)
{
    if (!take_word(text, ".") || !isdigit((unsigned char)text[1])) {
        return text;
    }
    int64_t unit = SECOND_NS / 10;
    for (text++; isdigit((unsigned char)*text); text++, unit /= 10) {
        *ns += (*text - '0') * unit;
    }
    return text;
}

static const char *take_clock(const char *text, const char *separator, int64_t *ns)
{
    int hour;
    int minute;
    int second = 0;
    int hour_digits = text && text[0] && text[1] == ':' ? 1 : 2;
    text = take_word(take_number(text, hour_digits, 23, &hour), separator);
    text = take_number(text, 2, 59, &minute);
    *ns = 0;
    if (take_word(text, separator)) {
        text = take_fraction(take_number(take_word(text, separator), 2, 60, &second), ns);
    }
    *ns += (hour * 3600 + minute * 60 + second) * SECOND_NS;
    return text;
}

static const char *take_zone(const char *text, struct time_point *point)
{
    if (!text || !*text) {
        return text;
    }
    point->has_zone = true;
    text += *text == ' ';
    if (*text != '+' && *text != '-') {
        return take_word(text, *text == 'Z' ? "Z" : "UTC");
    }
    int sign = *text == '+' ? 1 : -1;
    int hours;
    int minutes = 0;
    text = take_number(text + 1, 2, 23, &hours);
    if (text && *text) {
        text = take_number(text + (*text == ':'), 2, 59, &minutes);
    }
    point->zone_seconds = sign * (hours * 3600 + minutes * 60);
    return text;
}

static int64_t time_on_date(struct tm date, const struct time_point *clock)
{
    int seconds = (int)(clock->ns / SECOND_NS);
    date.tm_hour = seconds / 3600;
    date.tm_min = seconds / 60 % 60;
    date.tm_sec = seconds % 60;
    date.tm_isdst = -1;
    int64_t unix_seconds = clock->has_zone ? timegm(&date) - clock->zone_seconds : mktime(&date);
    if (unix_seconds >= INT64_MAX / SECOND_NS) {
        return INT64_MAX;
    }
    return unix_seconds * SECOND_NS + clock->ns % SECOND_NS;
}

/* As in the names of segments: 20260131T235959.999Z. */
static const char *take_stamp(const char *text, int64_t *ns)
{
    struct tm date;
    struct time_point clock = {.has_zone = true};
    text = take_word(take_date(text, "", &date), "T");
    text = take_word(take_clock(text, "", &clock.ns), "Z");
    *ns = text ? time_on_date(date, &clock) : 0;
    return text;
}

static bool parse_clock_time(const char *text, struct time_point *point)
{
    *point = (struct time_point){0};
    const char *rest = take_stamp(text, &point->ns);
    if (rest) {
        return *rest == '\0';
    }
    struct tm date;
    const char *after_date = take_date(text, "-", &date);
    if (!after_date) {
        rest = take_zone(take_clock(text, ":", &point->ns), point);
        point->base = TIME_OF_DAY;
        return rest && *rest == '\0';
    }
    rest = after_date;
    if (*rest == 'T' || *rest == ' ') {
        rest = take_zone(take_clock(rest + 1, ":", &point->ns), point);
    }
    point->ns = time_on_date(date, point);
    return rest && *rest == '\0';
}

static bool parse_relative_time(const char *text, struct time_point *point)
{
    int64_t now_ns = (int64_t)clock_read(CLOCK_REALTIME);
    if (strcmp(text, "now") == 0) {
        *point = (struct time_point){.ns = now_ns};
        return true;
    }
    char duration[MAX_TIME_TEXT];
    size_t size = (size_t)snprintf(duration, sizeof duration, "%s", text + (*text == '+'));
    if (size >= sizeof duration) {
        return false;
    }
    bool is_past = size > strlen(" ago") && strcmp(duration + size - strlen(" ago"), " ago") == 0;
    if (is_past) {
        duration[size - strlen(" ago")] = '\0';
    }
    uint64_t ns;
    if (parse_duration(duration, &ns) || ns > INT64_MAX) {
        return false;
    }
    *point = is_past ? (struct time_point){.ns = now_ns - (int64_t)ns}
                     : (struct time_point){.base = TIME_INTO_LOG, .ns = (int64_t)ns};
    return true;
}

int time_parse(const char *text, struct time_point *point)
{
    if (parse_clock_time(text, point) || parse_relative_time(text, point)) {
        return 0;
    }
    return fail_because(EINVAL,
                        "'%s' is not a time; write one like 1.5s (into the log), '5m ago', 14:30 "
                        "or 2026-01-31T14:30:00Z",
                        text);
}

int64_t time_resolve(const struct time_point *point, int64_t log_start_ns, int64_t day_ns)
{
    if (point->base == TIME_ABSOLUTE) {
        return point->ns;
    }
    if (point->base == TIME_INTO_LOG) {
        return point->ns > INT64_MAX - log_start_ns ? INT64_MAX : log_start_ns + point->ns;
    }
    time_t seconds = (time_t)(day_ns / SECOND_NS) + point->zone_seconds;
    struct tm date = {0};
    if (point->has_zone) {
        gmtime_r(&seconds, &date);
    } else {
        localtime_r(&seconds, &date);
    }
    return time_on_date(date, point);
}
