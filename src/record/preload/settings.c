#include "preload/settings.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/units.h"
#include "format/socket_place.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef const char *quantity_parser(const char *text, uint64_t *value);

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

/* Leaves `value` alone if the variable is not set. */
static int read_number(const char *name, quantity_parser *parse, uint32_t *value)
{
    uint64_t number = *value;
    const char *problem = *variable(name) ? parse(variable(name), &number) : NULL;
    if (!problem && number > UINT32_MAX) {
        problem = "it is too large";
    }
    if (problem) {
        return failure(EINVAL, "%s cannot be used: %s", name, problem);
    }
    *value = (uint32_t)number;
    return 0;
}

/* The host may change its directory before a child needs the path. */
static int read_path(const char *name, char path[PATH_MAX])
{
    const char *value = variable(name);
    char directory[PATH_MAX] = "";
    if (value[0] && value[0] != '/' && !getcwd(directory, sizeof directory)) {
        return failure(errno, "%s is relative, and there is no current directory", name);
    }
    if (snprintf(path, PATH_MAX, "%s%s%s", directory, directory[0] ? "/" : "", value) >= PATH_MAX) {
        return failure(ENAMETOOLONG, "%s is too long", name);
    }
    return 0;
}

static int read_socket(struct settings *settings)
{
    const char *value = variable(ENV_LISTEN);
    settings->listens = value[0] != '\0';
    settings->socket_pid = (uint32_t)getpid();
    if (!settings->listens || strcmp(value, SOCKET_DEFAULT_WORD) == 0) {
        return 0;
    }
    int result = read_number(ENV_LISTEN_PID, parse_count, &settings->socket_pid);
    return result ? result : read_path(ENV_LISTEN, settings->socket);
}

static int read_continuous(struct settings *settings)
{
    const char *texts[SETTING_COUNT];
    for (enum continuous_setting each = 0; each < SETTING_COUNT; each++) {
        const char *text = variable(continuous_variable(each));
        texts[each] = text[0] ? text : NULL;
    }
    enum continuous_setting culprit;
    const char *problem = continuous_parse(texts, &settings->continuous, &culprit);
    if (problem) {
        return failure(EINVAL, "%s cannot be used: %s", continuous_variable(culprit), problem);
    }
    if (parse_count(variable(ENV_STARTED), &settings->started_ns)) {
        settings->started_ns = clock_now();
    }
    if (variable(ENV_DIR)[0] && variable(ENV_OUTPUT)[0]) {
        return failure(EINVAL, "both " ENV_DIR " and " ENV_OUTPUT " are set; choose one");
    }
    return read_path(ENV_DIR, settings->directory);
}

int settings_read(struct settings *settings)
{
    struct prof_options *options = &settings->options;
    *options = (struct prof_options)PROF_OPTIONS_INIT;
    snprintf(settings->name, sizeof settings->name, "%s", variable(ENV_NAME));
    snprintf(settings->output_id, sizeof settings->output_id, "%s", variable(ENV_OUTPUT_ID));
    options->name = settings->name;

    uint32_t is_wall = 0;
    uint32_t output_fd = UINT32_MAX;
    int result = read_path(ENV_OUTPUT, settings->output);
    result = result ? result : read_socket(settings);
    result = result ? result : read_continuous(settings);
    result = result ? result : read_number(ENV_OUTPUT_FD, parse_count, &output_fd);
    result = result ? result : read_number(ENV_HZ, parse_rate, &options->hz);
    result = result ? result : read_number(ENV_MAX_DEPTH, parse_count, &options->max_depth);
    result = result ? result : read_number(ENV_WALL, parse_count, &is_wall);
    settings->output_fd = output_fd <= INT_MAX ? (int)output_fd : -1;
    options->flags = is_wall ? PROF_WALL : 0;
    return result ? result : settings->output[0] || settings->directory[0] || settings->listens;
}
