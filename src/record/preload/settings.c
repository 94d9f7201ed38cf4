#include "preload/settings.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/memory.h"
#include "base/units.h"
#include "format/socket_place.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef const char *quantity_parser(const char *text, uint64_t *value);

/* Values that had to be tidied. They are needed only until the settings are read. */
LARGE_VARIABLE static char tidied[4 * PATH_MAX];
static size_t tidied_size;

/* A file of variables may have been saved with blanks, a carriage return or quotes around a value,
 * which not every program that reads it takes off. What `prof record` sets is exact. */
static const char *variable(const char *name)
{
    static const char blanks[] = " \t\r\n";
    const char *value = secure_getenv(name);
    if (!value || secure_getenv(ENV_FIRST_PID)) {
        return value ? value : "";
    }
    value += strspn(value, blanks);
    size_t length = strlen(value);
    while (length && strchr(blanks, value[length - 1])) {
        length--;
    }
    if (length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0]) {
        value++;
        length -= 2;
    }
    if (!value[length] || length >= sizeof tidied - tidied_size) {
        return value;
    }
    char *copy = tidied + tidied_size;
    *(char *)mempcpy(copy, value, length) = '\0';
    tidied_size += length + 1;
    return copy;
}

/* Leaves `value` alone if the variable is not set. */
static int read_number(const char *name, quantity_parser *parse, uint32_t *value)
{
    uint64_t number = *value;
    const char *text = variable(name);
    const char *problem = text[0] ? parse(text, &number) : NULL;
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
    if (strncmp(value, "~/", 2) == 0 && secure_getenv("HOME")) { /* only a shell expands it */
        snprintf(directory, sizeof directory, "%s", secure_getenv("HOME"));
        value += 2;
    } else if (strcmp(value, "-") == 0) {
        return failure(EINVAL, "%s must be a path; only `prof record -o` takes -", name);
    } else if (value[0] && value[0] != '/' && !getcwd(directory, sizeof directory)) {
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
    uint64_t is_on = 1;
    bool is_switch = parse_switch(value, &is_on) == NULL;
    settings->listens = value[0] && is_on;
    settings->socket_pid = (uint32_t)getpid();
    if (!settings->listens || is_switch || strcasecmp(value, SOCKET_DEFAULT_WORD) == 0) {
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

static int read_spans(struct prof_options *options)
{
    uint32_t has_spans = 0;
    uint64_t threshold_ns = 0;
    const char *text = variable(ENV_SPAN_THRESHOLD);
    const char *problem = text[0] ? parse_duration(text, &threshold_ns) : NULL;
    if (problem || (text[0] && threshold_ns < NS_PER_US)) {
        return failure(EINVAL, ENV_SPAN_THRESHOLD " cannot be used: %s",
                       problem ? problem : "it must be at least 1us");
    }
    int result = read_number(ENV_SPANS, parse_switch, &has_spans);
    options->flags |= has_spans ? PROF_SPANS : 0;
    options->span_threshold_us = threshold_ns / NS_PER_US;
    return result;
}

int settings_read(struct settings *settings)
{
    struct prof_options *options = &settings->options;
    *options = (struct prof_options)PROF_OPTIONS_INIT;
    snprintf(settings->name, sizeof settings->name, "%s", variable(ENV_NAME));
    char *rest;
    settings->has_output_id = variable(ENV_OUTPUT_ID)[0] != '\0';
    settings->output_device = strtoull(variable(ENV_OUTPUT_ID), &rest, 10);
    settings->output_inode = *rest ? strtoull(rest + 1, NULL, 10) : 0;
    options->name = settings->name;
    settings->are_groups_large = variable(ENV_LARGE_GROUPS)[0] != '\0';
    settings->names_signal = variable(ENV_SIGNAL)[0] != '\0';

    uint32_t is_wall = 0;
    uint32_t has_heap = 0;
    uint32_t heap_interval = 0;
    uint32_t wants_python = 1;
    uint32_t output_fd = UINT32_MAX;
    int result = read_path(ENV_OUTPUT, settings->output);
    result = result ? result : read_socket(settings);
    result = result ? result : read_continuous(settings);
    result = result ? result : read_number(ENV_OUTPUT_FD, parse_count, &output_fd);
    result = result ? result : read_number(ENV_HZ, parse_rate, &options->hz);
    result = result ? result : read_number(ENV_MAX_DEPTH, parse_count, &options->max_depth);
    result = result ? result : read_number(ENV_PYTHON, parse_switch, &wants_python);
    result = result ? result : read_number(ENV_WALL, parse_switch, &is_wall);
    result = result ? result : read_number(ENV_HEAP, parse_switch, &has_heap);
    result = result ? result : read_number(ENV_HEAP_INTERVAL, parse_size, &heap_interval);
    options->heap_interval = heap_interval;
    settings->output_fd = output_fd <= INT_MAX ? (int)output_fd : -1;
    options->flags = is_wall ? PROF_WALL : 0;
    options->flags |= has_heap ? PROF_HEAP : 0;
    result = result ? result : read_spans(options);
    options->flags |= wants_python ? PROF_PYTHON : 0;
    return result ? result : settings->output[0] || settings->directory[0] || settings->listens;
}

struct own_fd settings_open_log(const struct settings *settings)
{
    int creation = settings->has_output_id ? 0 : O_CREAT;
    return own_fd_open(settings->output, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | creation);
}

bool settings_name_log(const struct settings *settings, const struct own_fd *fd)
{
    return fd->number >= 0 && settings->has_output_id && fd->device == settings->output_device &&
           fd->inode == settings->output_inode;
}

bool settings_get_options(const struct settings *settings, const struct own_fd *log,
                          struct prof_options *options)
{
    struct stat status;
    bool has_size = log && fstat(log->number, &status) == 0 && S_ISREG(status.st_mode);
    uint64_t log_size = has_size ? (uint64_t)status.st_size : 0;
    const struct continuous *limits = &settings->continuous;
    uint64_t elapsed_ms = (clock_now() - settings->started_ns) / NS_PER_MS;
    if ((limits->duration_ms && elapsed_ms >= limits->duration_ms) ||
        (limits->size_limit && log_size + PROF_MIN_SIZE_LIMIT > limits->size_limit)) {
        return false;
    }
    *options = settings->options;
    options->duration_limit_ms = limits->duration_ms ? limits->duration_ms - elapsed_ms : 0;
    options->size_limit = limits->size_limit ? limits->size_limit - log_size : 0;
    return true;
}
