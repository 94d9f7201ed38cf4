#include "command/command.h"

#include "base/pool.h"
#include "base/units.h"
#include "command/message.h"
#include "command/suggest.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_OPTIONS = 64,
    FIRST_OPTION_CODE = 256, /* getopt_long's codes for long options come after all letters */
    OPERAND_CODE = 1,
    HELP_COLUMN = 29,
};

enum reading_effect {
    SETS_FILTER,
    SETS_FLAG,
    SETS_METRIC,
    SHOWS_INTERPRETER,
    ADDS_DEBUG_DIR,
    ADDS_PERF_MAP
};

/* The options of every command that reads logs. */
static const struct reading_option {
    const char *name;
    const char *argument;
    const char *help;
    enum reading_effect effect;
    unsigned detail;
} reading_options[] = {
    {"recording", "NAME|N", "only this recording", SETS_FILTER, PROF_FILTER_RECORDING},
    {"process", "NAME|PID", "only this process", SETS_FILTER, PROF_FILTER_PROCESS},
    {"thread", "NAME|TID", "only this thread; names may be patterns such as 'work*'", SETS_FILTER,
     PROF_FILTER_THREAD},
    {"region", "NAME", "only time within this region", SETS_FILTER, PROF_FILTER_REGION},
    {"slower-than", "TIME", "only its passes that lasted this long; needs record --spans",
     SETS_FILTER, PROF_FILTER_SLOWER_THAN},
    {"label", "KEY=VALUE", "only time with this label", SETS_FILTER, PROF_FILTER_LABEL},
    {"mode", "MODE", "only CPU time of this kind: user or kernel", SETS_FILTER, PROF_FILTER_MODE},
    {"from", "WHEN", "from 1.5s (into the log), '5m ago', 14:30 or '2026-01-31 14:30'", SETS_FILTER,
     PROF_FILTER_FROM},
    {"to", "WHEN", "up to this time", SETS_FILTER, PROF_FILTER_TO},
    {"metric", "METRIC", METRIC_NAMES, SETS_METRIC, 0},
    {"wall", NULL, "elapsed time instead of CPU time: --metric wall", SETS_METRIC, 0},
    {"script-only", NULL, "only script and JIT frames", SETS_FLAG, PROF_READ_SCRIPT_ONLY},
    {"interpreter", NULL, "keep Python's own C functions in reports, top and the page",
     SHOWS_INTERPRETER, 0},
    {"inlines", NULL, "show inlined calls, from debug information", SETS_FLAG, PROF_READ_INLINES},
    {"debug-dir", "DIR", "look for binaries and debug files here too", ADDS_DEBUG_DIR, 0},
    {"perf-map", "FILE", "name [unknown] generated code from this map", ADDS_PERF_MAP, 0},
};
enum { READING_OPTION_COUNT = sizeof reading_options / sizeof reading_options[0] };

/* A command's options for getopt_long: its own, then the reading options, then --help. */
struct option_table {
    struct option options[MAX_OPTIONS];
    size_t own_count;
    size_t count;
    char letters[2 * MAX_OPTIONS + 2];
};

static void table_add(struct option_table *table, const char *name, char letter, bool has_argument)
{
    assert(table->count < MAX_OPTIONS - 1);
    int code = letter ? letter : FIRST_OPTION_CODE + (int)table->count;
    table->options[table->count++] =
        (struct option){name, has_argument ? required_argument : no_argument, NULL, code};
    if (letter) {
        char *end = strchr(table->letters, '\0');
        end[0] = letter;
        end[1] = has_argument ? ':' : '\0';
    }
}

static void table_fill(struct option_table *table, const struct command *command)
{
    snprintf(table->letters, sizeof table->letters, "%s", command->runs_program ? "+:" : "-:");
    for (const struct command_option *option = command->options; option && option->name; option++) {
        table_add(table, option->name, option->letter, option->argument != NULL);
    }
    table->own_count = table->count;
    for (size_t i = 0; command->reads_logs && i < READING_OPTION_COUNT; i++) {
        table_add(table, reading_options[i].name, 0, reading_options[i].argument != NULL);
    }
    table_add(table, "help", 'h', false);
}

static size_t table_find(const struct option_table *table, int code)
{
    size_t index = 0;
    while (index < table->count && table->options[index].val != code) {
        index++;
    }
    return index;
}

static void print_option_help(const char *name, char letter, const char *argument, const char *help)
{
    int width = letter ? printf("  -%c, --%s", letter, name) : printf("      --%s", name);
    if (argument) {
        width += printf(" %s", argument);
    }
    for (const char *line = help; *line; width = 0) {
        int size = (int)strcspn(line, "\n");
        printf("%*s  %.*s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", size, line);
        line += size + (line[size] == '\n');
    }
}

static bool is_refused(const struct command *command, const struct reading_option *option)
{
    return command->chooses_time &&
           (strcmp(option->name, "from") == 0 || strcmp(option->name, "to") == 0 ||
            option->effect == SETS_METRIC);
}

static void print_help(const struct command *command)
{
    printf("Usage: prof %s %s\n\n", command->name, command->usage);
    printf("%c%s.\n", toupper((unsigned char)command->summary[0]), command->summary + 1);
    if (command->details) {
        printf("\n%s\n", command->details);
    }
    printf("\nOptions:\n");
    for (const struct command_option *option = command->options; option && option->name; option++) {
        print_option_help(option->name, option->letter, option->argument, option->help);
    }
    print_option_help("help", 'h', NULL, "show this help");
    if (command->reads_logs) {
        printf("\nFilters:\n");
        for (size_t i = 0; i < READING_OPTION_COUNT; i++) {
            const struct reading_option *option = &reading_options[i];
            if (!is_refused(command, option)) {
                print_option_help(option->name, 0, option->argument, option->help);
            }
        }
    }
    printf("\nExample:\n");
    for (const char *line = command->example; *line;) {
        int size = (int)strcspn(line, "\n");
        printf("  %.*s\n", size, line);
        line += size + (line[size] == '\n');
    }
}

static int refuse_option(const struct command *command, const struct option_table *table,
                         const char *typed)
{
    size_t known = table_find(table, optopt);
    if (known < table->count) {
        const struct option *option = &table->options[known];
        return usage_error(command, "--%s %s", option->name,
                           option->has_arg ? "needs an argument" : "takes no argument");
    }
    if (optopt) {
        return usage_error(command, "there is no option -%c", optopt);
    }
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(typed + 2, "="), typed + 2);
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < table->count; i++) {
        suggestion_consider(&suggestion, table->options[i].name);
    }
    if (suggestion.best) {
        return usage_error(command, "there is no option --%s; did you mean --%s?", name,
                           suggestion.best);
    }
    return usage_error(command, "there is no option --%s", name);
}

static bool is_option(const struct option_table *table, const char *word)
{
    if (strncmp(word, "--", 2) != 0) {
        return word[0] == '-' && word[1] && !word[2] && table_find(table, word[1]) < table->count;
    }
    size_t size = strcspn(word + 2, "=");
    for (size_t i = 0; i < table->count; i++) {
        const char *name = table->options[i].name;
        if (strlen(name) == size && strncmp(name, word + 2, size) == 0) {
            return true;
        }
    }
    return !word[2];
}

static void add_to_filter_text(struct invocation *invocation, const struct reading_option *option)
{
    const char *before = invocation->filter_text ? invocation->filter_text : "";
    const char *value = option->argument && optarg ? optarg : "";
    size_t size = strlen(before) + strlen(option->name) + strlen(value) + sizeof " -- ";
    char *text = pool_alloc(size, 1);
    snprintf(text, size, "%s%s--%s%s%s", before, *before ? " " : "", option->name,
             option->argument ? " " : "", value);
    invocation->filter_text = text;
}

static int set_metric(struct invocation *invocation, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    enum metric metric = 0;
    for (; metric < METRIC_COUNT && strcasecmp(name, metrics[metric].name) != 0; metric++) {
        suggestion_consider(&suggestion, metrics[metric].name);
    }
    if (metric == METRIC_COUNT && suggestion.best) {
        return usage_error(invocation->command, "there is no metric '%s'; did you mean '%s'?", name,
                           suggestion.best);
    }
    if (metric == METRIC_COUNT) {
        return usage_error(invocation->command, "there is no metric '%s'; choose " METRIC_NAMES,
                           name);
    }
    if (invocation->has_metric && metric != invocation->metric) {
        return usage_error(invocation->command, "choose one metric, not both %s and %s",
                           metrics[invocation->metric].name, metrics[metric].name);
    }
    invocation->has_metric = true;
    invocation->metric = metric;
    invocation->read_flags |= metrics[metric].read_flag;
    return STATUS_DONE;
}

static int apply_reading_option(struct invocation *invocation, const struct reading_option *option)
{
    if (option->effect == SETS_FILTER ||
        (option->effect == SETS_FLAG && option->detail == PROF_READ_SCRIPT_ONLY)) {
        add_to_filter_text(invocation, option);
    }
    switch (option->effect) {
    case SETS_FILTER:
        invocation->filters[invocation->filter_count++] =
            (struct filter_argument){(enum prof_filter)option->detail, optarg};
        break;
    case SETS_FLAG:
        invocation->read_flags |= option->detail;
        break;
    case SETS_METRIC:
        return set_metric(invocation, option->argument && optarg ? optarg : option->name);
    case SHOWS_INTERPRETER:
        invocation->shows_interpreter = true;
        break;
    case ADDS_DEBUG_DIR:
        invocation->debug_dirs[invocation->debug_dir_count++] = optarg;
        break;
    case ADDS_PERF_MAP:
        invocation->perf_maps[invocation->perf_map_count++] = optarg;
        break;
    }
    return STATUS_DONE;
}

static void add_operand(struct invocation *invocation, char *operand, const char *group)
{
    invocation->operand_groups[invocation->operand_count] = group;
    invocation->operands[invocation->operand_count++] = operand;
}

struct invocation command_without(const struct invocation *invocation, enum prof_filter kind)
{
    struct invocation copy = *invocation;
    copy.filters = pool_alloc(invocation->filter_count, sizeof *copy.filters);
    copy.filter_count = 0;
    for (size_t i = 0; i < invocation->filter_count; i++) {
        if (invocation->filters[i].kind != kind) {
            copy.filters[copy.filter_count++] = invocation->filters[i];
        }
    }
    return copy;
}

const char *command_filter(const struct invocation *invocation, enum prof_filter kind)
{
    for (size_t i = 0; i < invocation->filter_count; i++) {
        if (invocation->filters[i].kind == kind) {
            return invocation->filters[i].value;
        }
    }
    return NULL;
}

static int parse_and_run(struct invocation *invocation, int argc, char **argv)
{
    const struct command *command = invocation->command;
    struct option_table table = {0};
    table_fill(&table, command);
    const char *group = NULL;
    int code;
    while ((code = getopt_long(argc, argv, table.letters, table.options, NULL)) != -1) {
        if (code == OPERAND_CODE) {
            add_operand(invocation, optarg, group);
            continue;
        }
        size_t index = table_find(&table, code);
        if (index == table.count) {
            return refuse_option(command, &table, argv[optind - 1]);
        }
        if (index == table.count - 1) {
            print_help(command);
            return STATUS_DONE;
        }
        /* getopt_long takes any word for an argument. */
        const char *name = table.options[index].name;
        if (optarg && optarg == argv[optind - 1] && is_option(&table, optarg)) {
            return usage_error(command, "--%s needs an argument; if that is %s, write --%s=%s",
                               name, optarg, name, optarg);
        }
        if (index >= table.own_count &&
            is_refused(command, &reading_options[index - table.own_count])) {
            return usage_error(command, "--%s does not apply: each request chooses its time", name);
        }
        if (index >= table.own_count) {
            int status =
                apply_reading_option(invocation, &reading_options[index - table.own_count]);
            if (status != STATUS_DONE) {
                return status;
            }
        } else if (command->options[index].value) {
            *command->options[index].value = optarg;
        } else if (command->options[index].argument) {
            group = name;
            add_operand(invocation, optarg, group);
            /* Numbers are no program, so options may follow them. */
            while (command->runs_program && optind < argc &&
                   isdigit((unsigned char)*argv[optind])) {
                add_operand(invocation, argv[optind++], group);
            }
        } else {
            *command->options[index].flag = true;
        }
    }
    while (optind < argc) {
        add_operand(invocation, argv[optind++], group);
    }
    if (command_filter(invocation, PROF_FILTER_SLOWER_THAN) &&
        !command_filter(invocation, PROF_FILTER_REGION)) {
        return usage_error(command, "--slower-than needs a --region, whose passes it chooses");
    }
    if (!command->runs_program) {
        signal(SIGXFSZ, SIG_IGN); /* so that a write past `ulimit -f` fails like any other */
        setlocale(LC_CTYPE, "");  /* for the characters of patterns, and their widths */
    }
    return command->run(invocation);
}

int command_main(const struct command *command, int argc, char **argv)
{
    struct invocation invocation = {
        .command = command,
        .operands = pool_alloc((size_t)argc, sizeof *invocation.operands),
        .operand_groups = pool_alloc((size_t)argc, sizeof *invocation.operand_groups),
        .filters = pool_alloc((size_t)argc, sizeof *invocation.filters),
        .debug_dirs = pool_alloc((size_t)argc, sizeof *invocation.debug_dirs),
        .perf_maps = pool_alloc((size_t)argc, sizeof *invocation.perf_maps),
    };
    return parse_and_run(&invocation, argc, argv);
}

int command_parse_number(const struct invocation *invocation, const char *option, const char *text,
                         unsigned long lowest, unsigned long highest, unsigned long *number)
{
    if (!text) {
        return STATUS_DONE;
    }
    char *end;
    errno = 0;
    *number = strtoul(text, &end, 10);
    bool is_number = isdigit((unsigned char)text[0]) && *end == '\0' && errno == 0;
    if (!is_number || *number < lowest || *number > highest) {
        return usage_error(invocation->command, "%s takes a number from %lu to %lu, not '%s'",
                           option, lowest, highest, text);
    }
    return STATUS_DONE;
}

int command_parse_duration(const struct invocation *invocation, const char *option,
                           const char *text, uint64_t lowest_ns, uint64_t highest_ns, uint64_t *ns)
{
    const char *problem = text ? parse_duration(text, ns) : NULL;
    char bound[64] = "it must be above 0";
    if (text && !problem && (*ns < lowest_ns || *ns > highest_ns)) {
        if (*ns > 0) {
            snprintf(bound, sizeof bound, "it must be at %s %gs",
                     *ns < lowest_ns ? "least" : "most",
                     (double)(*ns < lowest_ns ? lowest_ns : highest_ns) / 1e9);
        }
        problem = bound;
    }
    return problem ? usage_error(invocation->command, "%s '%s' cannot be used: %s", option, text,
                                 problem)
                   : STATUS_DONE;
}
