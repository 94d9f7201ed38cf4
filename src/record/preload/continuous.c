#include "preload/continuous.h"

#include "base/clock.h"
#include "base/signal_names.h"
#include "base/units.h"

#include <strings.h>

static const char *parse_milliseconds(const char *text, uint64_t *milliseconds)
{
    uint64_t ns = 0;
    const char *problem = parse_duration(text, &ns);
    *milliseconds = ns / NS_PER_MS;
    return problem;
}

static const char *parse_interval(const char *text, uint64_t *milliseconds)
{
    *milliseconds = PROF_NEVER;
    return strcasecmp(text, "never") == 0 ? NULL : parse_milliseconds(text, milliseconds);
}

static const char *parse_policy(const char *text, uint64_t *policy)
{
    *policy = strcasecmp(text, "pause") == 0 ? PROF_PAUSE_SAMPLING : PROF_KEEP_NEWEST;
    if (*policy == PROF_KEEP_NEWEST && strcasecmp(text, "keep-newest") != 0) {
        return "it must be keep-newest or pause";
    }
    return NULL;
}

#define SOME_TIME 1, "it must be at least 1ms"

static const struct {
    const char *option;
    const char *variable;
    const char *(*parse)(const char *text, uint64_t *value);
    uint64_t lowest;
    const char *range;
} settings[SETTING_COUNT] = {
    {"--rotate", "PROF_ROTATE", parse_interval, 1, "it must be at least 1ms, or never"},
    {"--rotate-bytes", "PROF_ROTATE_BYTES", parse_size, PROF_MIN_SEGMENT_BYTES,
     "it must be at least 2K"},
    {"--rotate-signal", "PROF_ROTATE_SIGNAL", parse_request_signal, 0, NULL},
    {"--max-bytes", "PROF_MAX_BYTES", parse_size, PROF_MIN_DIRECTORY_BYTES,
     "it must be at least 16K"},
    {"--max-files", "PROF_MAX_FILES", parse_count, 2, "it must be at least 2, as one is open"},
    {"--max-age", "PROF_MAX_AGE", parse_milliseconds, SOME_TIME},
    {"--consumer-timeout", "PROF_CONSUMER_TIMEOUT", parse_milliseconds, SOME_TIME},
    {"--on-timeout", "PROF_ON_TIMEOUT", parse_policy, 0, NULL},
    {"--duration", "PROF_DURATION", parse_milliseconds, SOME_TIME},
    /* Twice the least, as the command may run by way of a wrapper that takes some. */
    {"--size-limit", "PROF_SIZE_LIMIT", parse_size, 2 * PROF_MIN_SIZE_LIMIT,
     "it must be at least 4K"},
};

const char *continuous_option(enum continuous_setting setting)
{
    return settings[setting].option;
}

const char *continuous_variable(enum continuous_setting setting)
{
    return settings[setting].variable;
}

static const char *check_together(const char *const texts[SETTING_COUNT], const uint64_t *values,
                                  enum continuous_setting *culprit)
{
    uint64_t bound = texts[SETTING_MAX_BYTES] ? values[SETTING_MAX_BYTES] : PROF_DEFAULT_MAX_BYTES;
    if (values[SETTING_ROTATE_BYTES] > bound / 2) {
        *culprit = SETTING_ROTATE_BYTES;
        return "it must be at most half the directory's bound in bytes";
    }
    if (values[SETTING_MAX_FILES] > UINT32_MAX) {
        *culprit = SETTING_MAX_FILES;
        return "it is too large";
    }
    if (texts[SETTING_ON_TIMEOUT] && !texts[SETTING_CONSUMER_TIMEOUT]) {
        *culprit = SETTING_ON_TIMEOUT;
        return "no consumer timeout is set";
    }
    return NULL;
}

const char *continuous_parse(const char *const texts[SETTING_COUNT], struct continuous *out,
                             enum continuous_setting *culprit)
{
    uint64_t values[SETTING_COUNT] = {0};
    for (enum continuous_setting each = 0; each < SETTING_COUNT; each++) {
        const char *problem = texts[each] ? settings[each].parse(texts[each], &values[each]) : NULL;
        if (!problem && texts[each] && values[each] < settings[each].lowest) {
            problem = settings[each].range;
        }
        if (problem) {
            *culprit = each;
            return problem;
        }
    }
    out->directory = (struct prof_directory_options){
        .size = sizeof out->directory,
        .rotate_signal = (int32_t)values[SETTING_ROTATE_SIGNAL],
        .rotate_ms = values[SETTING_ROTATE],
        .rotate_bytes = values[SETTING_ROTATE_BYTES],
        .max_bytes = values[SETTING_MAX_BYTES],
        .max_age_ms = values[SETTING_MAX_AGE],
        .max_files = (uint32_t)values[SETTING_MAX_FILES],
        .on_timeout = (uint32_t)values[SETTING_ON_TIMEOUT],
        .consumer_timeout_ms = values[SETTING_CONSUMER_TIMEOUT],
    };
    out->duration_ms = values[SETTING_DURATION];
    out->size_limit = values[SETTING_SIZE_LIMIT];
    return check_together(texts, values, culprit);
}
