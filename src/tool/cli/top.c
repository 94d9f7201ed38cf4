/* prof top: what a running program is doing now. */
#include "base/clock.h"
#include "command/message.h"
#include "live/display.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_WINDOW_NS (5 * NS_PER_SECOND)
#define SCREEN_INTERVAL_NS (500 * NS_PER_MS)
#define PLAIN_INTERVAL_NS NS_PER_SECOND
#define SHORTEST_NS (50 * NS_PER_MS)
#define LONGEST_NS (AGGREGATE_SECONDS * NS_PER_SECOND)

static struct {
    bool cumulative;
    bool plain;
    const char *view;
    const char *by;
    const char *last;
    const char *interval;
    const char *count;
    const char *search;
} asked;

static int parse_view(const struct command *command, enum top_view *view)
{
    for (*view = TOP_FLAT; *view < TOP_VIEWS; (*view)++) {
        if (!asked.view || strcmp(asked.view, view_names[*view]) == 0) {
            return STATUS_DONE;
        }
    }
    return usage_error(command, "--view takes flat, tree, threads or regions, not '%s'",
                       asked.view);
}

static int parse_split(const struct command *command, struct choices *choices)
{
    if (!asked.by) {
        return STATUS_DONE;
    }
    if (choices->view != TOP_FLAT) {
        return usage_error(command, "--by goes with the flat view");
    }
    for (choices->split = SPLIT_NONE + 1; choices->split < TOP_SPLITS; choices->split++) {
        if (strcmp(asked.by, split_names[choices->split]) == 0) {
            return STATUS_DONE;
        }
    }
    return usage_error(
        command, "--by takes program, thread, module, mode, state or region, not '%s'", asked.by);
}

/* Leaves to the reader all but the filters that keys can change, which are those given once. */
static void take_filters(struct invocation *reading, const char *texts[TOP_FILTERS])
{
    size_t counts[PROF_FILTER_SLOWER_THAN + 1] = {0};
    size_t count = reading->filter_count;
    for (size_t i = 0; i < count; i++) {
        counts[reading->filters[i].kind]++;
    }
    counts[PROF_FILTER_REGION] += counts[PROF_FILTER_SLOWER_THAN]; /* which needs the region */
    reading->filter_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct filter_argument filter = reading->filters[i];
        if (filter.kind >= PROF_FILTER_THREAD && filter.kind <= PROF_FILTER_LABEL &&
            counts[filter.kind] == 1) {
            texts[BY_THREAD + filter.kind - PROF_FILTER_THREAD] = filter.value;
        } else {
            reading->filters[reading->filter_count++] = filter;
        }
    }
}

static int parse_choices(struct invocation *reading, struct choices *choices)
{
    const struct command *command = reading->command;
    const char *texts[TOP_FILTERS] = {[BY_SEARCH] = asked.search};
    take_filters(reading, texts);
    for (size_t i = 0; i < TOP_FILTERS; i++) {
        if (texts[i] && snprintf(choices->filters[i], FILTER_SIZE, "%s", texts[i]) >= FILTER_SIZE) {
            return usage_error(command, "--%s takes at most %d bytes", filter_names[i],
                               FILTER_SIZE - 1);
        }
    }
    if (asked.last && asked.cumulative) {
        return usage_error(command, "choose one of --last and --cumulative");
    }
    uint64_t window_ns = DEFAULT_WINDOW_NS;
    int status =
        command_parse_duration(reading, "--last", asked.last, SHORTEST_NS, LONGEST_NS, &window_ns);
    choices->window_ns = (int64_t)window_ns;
    choices->metric = reading->metric;
    reading->read_flags &= ~(unsigned)PROF_READ_WALL; /* a key switches between the two */
    choices->is_cumulative = asked.cumulative;
    status = status ? status : parse_view(command, &choices->view);
    return status ? status : parse_split(command, choices);
}

static int show(const struct invocation *invocation, bool is_plain, struct choices *choices,
                const struct display_options *options)
{
    struct model model;
    int status = model_open(&model, invocation);
    if (status == STATUS_DONE) {
        status = (is_plain ? plain_run : screen_run)(&model, choices, options);
    }
    model_close(&model);
    return status;
}

static int run_top(const struct invocation *invocation)
{
    if (invocation->operand_count != 1) {
        return usage_error(invocation->command, "name one pid, socket or log, or - for a pipe");
    }
    bool is_plain = asked.plain || asked.count || !isatty(STDOUT_FILENO);
    struct display_options options = {
        .interval_ns = is_plain ? PLAIN_INTERVAL_NS : SCREEN_INTERVAL_NS,
        .has_chosen_view = asked.view || asked.by,
        .has_chosen_time = asked.last || asked.cumulative,
    };
    struct choices choices = {0};
    struct invocation reading = *invocation;
    int status = parse_choices(&reading, &choices);
    status = status ? status
                    : command_parse_duration(invocation, "--interval", asked.interval, SHORTEST_NS,
                                             LONGEST_NS, &options.interval_ns);
    status = status ? status
                    : command_parse_number(invocation, "--count", asked.count, 1, INT_MAX,
                                           &options.count);
    return status ? status : show(&reading, is_plain, &choices, &options);
}

const struct command top_command = {
    .name = "top",
    .summary = "watch a running program, and catch it stalling",
    .usage = "[OPTIONS] PID|SOCKET|LOG|-",
    .details =
        "Only a process that listens shows its waits: see prof_listen and 'prof record --listen'.\n"
        "Any other is sampled from outside. A log is followed as it grows.\n"
        "Press ? for the keys. Without a terminal it prints plain snapshots.",
    .example = "prof top 4242\n"
               "prof top --view threads --count 1 4242\n"
               "ssh box prof stream 4242 | prof top -",
    .options =
        (const struct command_option[]){
            {"view", 0, "VIEW", "flat, tree, threads or regions", &asked.view, NULL},
            {"by", 0, "WHAT", "split by program, thread, module, mode, state or region", &asked.by,
             NULL},
            {"last", 0, "TIME", "show this much recent time, up to 60s (default 5s)", &asked.last,
             NULL},
            {"cumulative", 0, NULL, "show all time since the start", NULL, &asked.cumulative},
            {"search", 0, "TEXT", "only functions with this in their name", &asked.search, NULL},
            {"interval", 0, "TIME", "between refreshes (default 500ms, or 1s when plain)",
             &asked.interval, NULL},
            {"plain", 0, NULL, "print snapshots, even on a terminal", NULL, &asked.plain},
            {"count", 'n', "N", "print N snapshots, and stop", &asked.count, NULL},
            {0},
        },
    .reads_logs = true,
    .folds_interpreter = true,
    .run = run_top,
};
