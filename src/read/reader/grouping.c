#include "reader/grouping.h"

#include "base/units.h"
#include "reader/intern.h"
#include "reader/report.h"
#include "text/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHORTEST_PERIOD_NS = 1000000, NUMBER_ROOM = 48 };

static const char no_name[] = "(none)";

static int parse_period(struct grouping *grouping, const char *text)
{
    uint64_t ns = 0;
    const char *fault = parse_duration(text, &ns);
    if (fault || ns < SHORTEST_PERIOD_NS || ns > INT64_MAX / 4) {
        return fail_because(EINVAL, "cannot group by periods of '%s': %s", text,
                            fault ? fault : "a period is from 1 ms to some years");
    }
    grouping->kind = GROUP_TIME;
    grouping->period_ns = (int64_t)ns;
    return 0;
}

int grouping_parse(struct grouping *grouping, const char *text)
{
    static const char *const words[] = {
        [GROUP_RECORDING] = "recording", [GROUP_PROGRAM] = "program", [GROUP_MODULE] = "module",
        [GROUP_MODE] = "mode",           [GROUP_STATE] = "state",     [GROUP_PROCESS] = "process",
        [GROUP_THREAD] = "thread",       [GROUP_REGION] = "region"};
    *grouping = (struct grouping){0};
    if (!text) {
        return 0;
    }
    for (unsigned kind = GROUP_RECORDING; kind < COUNT_OF(words); kind++) {
        if (strcmp(text, words[kind]) == 0) {
            grouping->kind = (enum grouping_kind)kind;
            return 0;
        }
    }
    if (strncmp(text, "label:", strlen("label:")) == 0 && text[strlen("label:")]) {
        grouping->kind = GROUP_LABEL;
        grouping->label_key = strdup(text + strlen("label:"));
        return grouping->label_key ? 0 : fail_no_memory();
    }
    if (strncmp(text, "time:", strlen("time:")) == 0) {
        return parse_period(grouping, text + strlen("time:"));
    }
    return fail_because(
        EINVAL,
        "cannot group by '%s'; the choices are recording, program, process, thread, "
        "module, mode, state, region, label:KEY and time:DURATION",
        text);
}

void grouping_clear(struct grouping *grouping)
{
    free(grouping->label_key);
    free(grouping->text);
}

int64_t grouping_period_start(const struct grouping *grouping, int64_t time_ns)
{
    int64_t remainder = time_ns % grouping->period_ns;
    return time_ns - (remainder < 0 ? remainder + grouping->period_ns : remainder);
}

static int64_t period_of(const struct grouping *grouping, const struct prof_event *event)
{
    /* A wait lies before its time. */
    return grouping_period_start(grouping, event->time_ns - (event->type == PROF_EVENT_WAIT));
}

static char *reserve_text(struct grouping *grouping, size_t size)
{
    if (size > grouping->text_capacity) {
        free(grouping->text);
        grouping->text = malloc(2 * size);
        grouping->text_capacity = grouping->text ? 2 * size : 0;
    }
    return grouping->text;
}

/* The regions, each followed by `separator`. */
static struct group_key join_regions(struct grouping *grouping, const struct prof_tags *tags,
                                     char separator)
{
    size_t size = 0;
    for (uint32_t i = 0; i < tags->region_count; i++) {
        size += strlen(tags->regions[i]) + 1;
    }
    char *end = reserve_text(grouping, size + 1);
    for (uint32_t i = 0; end && i < tags->region_count; i++) {
        end = stpcpy(end, tags->regions[i]);
        *end++ = separator;
    }
    return (struct group_key){grouping->text, size};
}

static struct group_key key_of_numbers(struct grouping *grouping, uint64_t first, uint64_t second)
{
    grouping->numbers[0] = first;
    grouping->numbers[1] = second;
    return (struct group_key){grouping->numbers, sizeof grouping->numbers};
}

static const char *program_of(const struct prof_recording_info *recording)
{
    return recording->title[0] ? recording->title : recording->program;
}

static const char *module_of(const struct prof_function *function)
{
    if (function->module) {
        return function->module->name;
    }
    switch (function->kind) {
    case PROF_CODE_MARKER:
        return function->name;
    case PROF_CODE_SCRIPT:
        return function->file[0] ? function->file : "[script]";
    default:
        return function->kind == PROF_CODE_JIT ? "[jit]" : "[unknown]";
    }
}

static const char *mode_of(const struct prof_event *event)
{
    static const char *const modes[] = {[PROF_MODE_UNKNOWN] = "(unknown)",
                                        [PROF_MODE_USER] = "user",
                                        [PROF_MODE_KERNEL] = "kernel"};
    return event->type == PROF_EVENT_WAIT ? "(waiting)" : modes[event->mode];
}

static const char *state_of(const struct prof_event *event)
{
    if (event->type != PROF_EVENT_WAIT) {
        return event->weight_ns > event->cpu_ns ? "(unknown)" : "running";
    }
    if (event->code == PROF_WAIT_FOR_CPU) {
        return "waiting for a CPU";
    }
    if (event->code == PROF_WAIT_ON_MUTEX) {
        return "on a mutex";
    }
    return event->is_on_disk ? "on the disk" : "sleeping";
}

/* The name of a group that is known by its name alone; NULL for the other kinds. */
static const char *plain_name(const struct grouping *grouping, const struct prof_event *event)
{
    bool is_time = event->type <= PROF_EVENT_LOSS;
    switch (grouping->kind) {
    case GROUP_PROGRAM:
        return event->recording->program[0] ? program_of(event->recording) : no_name;
    case GROUP_MODULE:
        return module_of(event->stack->frame->function);
    case GROUP_MODE:
        return is_time ? mode_of(event) : no_name;
    case GROUP_STATE:
        return is_time ? state_of(event) : no_name;
    default:
        return NULL;
    }
}

struct group_key grouping_key(struct grouping *grouping, const struct prof_event *event)
{
    const char *value = plain_name(grouping, event);
    if (value) {
        return (struct group_key){value, strlen(value)};
    }
    switch (grouping->kind) {
    case GROUP_RECORDING:
        return key_of_numbers(grouping, event->recording->number, 0);
    case GROUP_PROCESS:
        return key_of_numbers(grouping, event->recording->process_key, 0);
    case GROUP_THREAD:
        return key_of_numbers(grouping, event->thread->process_key, event->thread->serial);
    case GROUP_REGION:
        return join_regions(grouping, event->tags, '\0');
    case GROUP_LABEL:
        value = prof_tags_find(event->tags, grouping->label_key);
        return value ? (struct group_key){value, strlen(value) + 1} : (struct group_key){"", 0};
    default:
        return key_of_numbers(grouping, (uint64_t)period_of(grouping, event), 0);
    }
}

static const char *name_with_number(struct grouping *grouping, const char *name, uint32_t number)
{
    size_t size = strlen(name) + NUMBER_ROOM;
    char *text = reserve_text(grouping, size);
    if (text && name[0]) {
        snprintf(text, size, "%s (%" PRIu32 ")", name, number);
    } else if (text) {
        snprintf(text, size, "%" PRIu32, number);
    }
    return text;
}

static const char *name_of_regions(struct grouping *grouping, const struct prof_tags *tags)
{
    if (tags->region_count == 0) {
        return no_name;
    }
    struct group_key path = join_regions(grouping, tags, '/');
    if (path.bytes) {
        grouping->text[path.size - 1] = '\0';
    }
    return path.bytes;
}

const char *grouping_name(struct grouping *grouping, const struct prof_event *event)
{
    const struct prof_thread_info *thread = event->thread;
    const char *value = plain_name(grouping, event);
    if (value) {
        return value;
    }
    switch (grouping->kind) {
    case GROUP_RECORDING:
        return name_with_number(grouping, event->recording->name, event->recording->number);
    case GROUP_PROCESS:
        return name_with_number(grouping, program_of(event->recording), event->recording->pid);
    case GROUP_THREAD:
        return thread->tid ? name_with_number(grouping, thread->name, thread->tid) : no_name;
    case GROUP_REGION:
        return name_of_regions(grouping, event->tags);
    case GROUP_LABEL:
        value = prof_tags_find(event->tags, grouping->label_key);
        return value ? value : no_name;
    default:
        if (reserve_text(grouping, sizeof(struct short_text))) {
            struct short_text clock = clock_text(period_of(grouping, event));
            memcpy(grouping->text, clock.text, sizeof clock.text);
        }
        return grouping->text;
    }
}
