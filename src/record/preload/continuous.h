/* The settings for directories and limits as text. `prof record` takes them as options, and the
 * preloaded library as environment variables; both check them here. */
#ifndef PROF_PRELOAD_CONTINUOUS_H
#define PROF_PRELOAD_CONTINUOUS_H

#include <prof/prof.h>

enum continuous_setting {
    SETTING_ROTATE,
    SETTING_ROTATE_BYTES,
    SETTING_ROTATE_SIGNAL,
    SETTING_MAX_BYTES,
    SETTING_MAX_FILES,
    SETTING_MAX_AGE,
    SETTING_CONSUMER_TIMEOUT,
    SETTING_ON_TIMEOUT,
    SETTING_DURATION, /* this one and the next need no directory */
    SETTING_SIZE_LIMIT,
    SETTING_COUNT,
};

struct continuous {
    struct prof_directory_options directory;
    uint64_t duration_ms;
    uint64_t size_limit;
};

const char *continuous_option(enum continuous_setting setting);
const char *continuous_variable(enum continuous_setting setting);

/* A text is NULL if it is not given. Returns NULL, or else a phrase that says what is wrong with
 * the text of `*culprit`. */
const char *continuous_parse(const char *const texts[SETTING_COUNT], struct continuous *out,
                             enum continuous_setting *culprit);

#endif
