/* prof top: what a running program is doing now. */
#include "base/clock.h"
#include "base/units.h"
#include "command/message.h"
#include "live/display.h"

#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_WINDOW_NS (5 * NS_PER_SECOND)
#define SCREEN_INTERVAL_NS (500 * NS_PER_MS)
#define PLAIN_INTERVAL_NS NS_PER_SECOND
#define SHORTEST_NS (50 * NS_PER_MS)
#define LONGEST_NS (LEDGER_SECONDS * NS_PER_SECOND)

static struct {
    bool wall;
    bool cumulative;
    bool plain;
    bool script_only;
    const char *view;
    const char *last;
    const char *interval;
    const char *count;
    const char *filters[TOP_FILTERS];
    const char *fixed_filters[PROF_FILTER_TO + 1]; /* by kind: those that no key changes */
} asked;

static int parse_time(const struct command *command, const char *option, const char *text,
                      uint64_t *ns)
{
    const char *problem = text ? parse_duration(text, ns) : NULL;
    if (!problem && (*ns < SHORTEST_NS || *ns > LONGEST_NS)) {
        problem = "it must be from 50ms to 60s";
    }
    return problem ? usage_error(command, "%s '%s' cannot be used: %s", option, text, problem)
                   : STATUS_DONE;
}

static int parse_view(const struct command *command, enum top_view *view)
{
    for (*view = TOP_FLAT; *view < TOP_VIEWS; (*view)++) {
        if (!asked.view || strcmp(asked.view, view_names[*view]) == 0) {
            return STATUS_DONE;
        }
    }
    return usage_error(command, "--view takes flat, tree or threads, not '%s'", asked.view);
}

static int parse_choices(const struct command *command, struct choices *choices)
{
    for (size_t i = 0; i < TOP_FILTERS; i++) {
        const char *text = asked.filters[i] ? asked.filters[i] : "";
        if (snprintf(choices->filters[i], FILTER_SIZE, "%s", text) >= FILTER_SIZE) {
            return usage_error(command, "--%s takes at most %d bytes", filter_names[i],
                               FILTER_SIZE - 1);
        }
    }
    if (asked.last && asked.cumulative) {
        return usage_error(command, "choose one of --last and --cumulative");
    }
    uint64_t window_ns = DEFAULT_WINDOW_NS;
    int status = parse_time(command, "--last", asked.last, &window_ns);
    choices->window_ns = (int64_t)window_ns;
    choices->is_wall = asked.wall;
    choices->is_cumulative = asked.cumulative;
    return status ? status : parse_view(command, &choices->view);
}

static int show(const struct invocation *invocation, bool is_plain, struct choices *choices,
                const struct display_options *options)
{
    struct filter_argument filters[PROF_FILTER_TO + 1];
    struct invocation reading = *invocation;
    reading.read_flags = asked.script_only ? PROF_READ_SCRIPT_ONLY : 0;
    reading.filters = filters;
    for (enum prof_filter kind = 0; kind <= PROF_FILTER_TO; kind++) {
        if (asked.fixed_filters[kind]) {
            filters[reading.filter_count++] =
                (struct filter_argument){kind, asked.fixed_filters[kind]};
        }
    }
    setlocale(LC_CTYPE, ""); /* for the widths of characters */
    struct model model;
    int status = model_open(&model, &reading);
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
        .has_chosen_view = asked.view != NULL,
        .has_chosen_time = asked.last || asked.cumulative,
    };
    struct choices choices = {0};
    int status = parse_choices(invocation->command, &choices);
    if (status == STATUS_DONE) {
        status =
            parse_time(invocation->command, "--interval", asked.interval, &options.interval_ns);
    }
    if (status == STATUS_DONE && asked.count) {
        status =
            command_parse_number(invocation, "--count", asked.count, 1, INT_MAX, &options.count);
    }
    return status == STATUS_DONE ? show(invocation, is_plain, &choices, &options) : status;
}

const struct command top_command = {
    .name = "top",
    .summary = "watch a running program, and catch it stalling",
    .usage = "[OPTIONS] PID|SOCKET|LOG|-",
    .details =
        "The process must listen: see prof_listen and 'prof record --listen'. A log is followed\n"
        "as it grows. Press ? for the keys. Without a terminal it prints plain snapshots.",
    .example = "prof top 4242\n"
               "prof top --view threads --count 1 4242\n"
               "ssh box prof stream 4242 | prof top -",
    .options =
        (const struct command_option[]){
            {"view", 0, "VIEW", "flat, tree or threads", &asked.view, NULL},
            {"wall", 0, NULL, "show elapsed time instead of CPU time", NULL, &asked.wall},
            {"last", 0, "TIME", "show this much recent time, up to 60s (default 5s)", &asked.last,
             NULL},
            {"cumulative", 0, NULL, "show all time since the start", NULL, &asked.cumulative},
            {"thread", 0, "NAME|TID", "only these threads; names may be patterns",
             &asked.filters[BY_THREAD], NULL},
            {"region", 0, "NAME", "only within this region", &asked.filters[BY_REGION], NULL},
            {"label", 0, "KEY=VALUE", "only with this label", &asked.filters[BY_LABEL], NULL},
            {"recording", 0, "NAME|N", "only this recording",
             &asked.fixed_filters[PROF_FILTER_RECORDING], NULL},
            {"process", 0, "NAME|PID", "only this process",
             &asked.fixed_filters[PROF_FILTER_PROCESS], NULL},
            {"from", 0, "WHEN", "from 1.5s (into the log), '5m ago' or 14:30",
             &asked.fixed_filters[PROF_FILTER_FROM], NULL},
            {"to", 0, "WHEN", "up to this time", &asked.fixed_filters[PROF_FILTER_TO], NULL},
            {"search", 0, "TEXT", "only functions with this in their name",
             &asked.filters[BY_SEARCH], NULL},
            {"script-only", 0, NULL, "only script and JIT frames", NULL, &asked.script_only},
            {"interval", 0, "TIME", "between refreshes (default 500ms, or 1s when plain)",
             &asked.interval, NULL},
            {"plain", 0, NULL, "print snapshots, even on a terminal", NULL, &asked.plain},
            {"count", 'n', "N", "print N snapshots, and stop", &asked.count, NULL},
            {0},
        },
    .run = run_top,
};
