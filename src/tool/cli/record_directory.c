#include "cli/record_directory.h"

#include "base/clock.h"
#include "command/message.h"
#include "format/segment_file.h"
#include "preload/environment.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A NULL value clears what may be left from a `prof record` around this one. */
static int set_variable(const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0 ? STATUS_DONE : fail_no_memory();
}

int parse_continuous(const struct command *command, const char *const texts[SETTING_COUNT],
                     const char *directory, struct continuous *parsed)
{
    enum continuous_setting culprit;
    const char *problem = continuous_parse(texts, parsed, &culprit);
    if (problem) {
        return usage_error(command, "%s '%s' cannot be used: %s", continuous_option(culprit),
                           texts[culprit], problem);
    }
    for (enum continuous_setting each = 0; each < SETTING_DURATION; each++) {
        if (texts[each] && !directory) {
            return usage_error(command, "%s needs --dir", continuous_option(each));
        }
    }
    return STATUS_DONE;
}

int pass_on_continuous(const char *const texts[SETTING_COUNT])
{
    char started[sizeof "18446744073709551615"];
    snprintf(started, sizeof started, "%" PRIu64, clock_now());
    int status = set_variable(ENV_STARTED, texts[SETTING_DURATION] ? started : NULL);
    unsetenv(ENV_DIR);
    for (enum continuous_setting each = 0; each < SETTING_COUNT && status == STATUS_DONE; each++) {
        status = set_variable(continuous_variable(each), texts[each]);
    }
    return status;
}

int prepare_directory(const char *directory)
{
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s", directory) < (int)sizeof path;
    int error = fits ? segment_directory_prepare(path) : ENAMETOOLONG;
    if (!error && !realpath(directory, path)) {
        error = errno;
    }
    if (error) {
        return fail_with("cannot keep segments in '%s': %s", directory, strerror(error));
    }
    return set_variable(ENV_DIR, path);
}
