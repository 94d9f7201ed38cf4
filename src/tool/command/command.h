/*
 * What a subcommand is. Each has a file in src/tool/cli that defines a struct command, and a line
 * in commands.def. Parsing, --help and usage errors all follow from that struct.
 */
#ifndef PROF_COMMAND_COMMAND_H
#define PROF_COMMAND_COMMAND_H

#include "text/metric.h"

#include <prof/reader.h>

#include <stdbool.h>
#include <stddef.h>

enum exit_status { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

/* An option sets `*value` if it has an argument, and `*flag` if not. One with an argument and no
 * `value` starts a group of operands, the first of which is its argument. */
struct command_option {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its name in the help, such as "FILE"; or NULL */
    const char *help;
    const char **value;
    bool *flag;
};

struct filter_argument {
    enum prof_filter kind;
    const char *value;
};

/* A parsed command line. */
struct invocation {
    const struct command *command;
    char **operands; /* ends with NULL */
    size_t operand_count;
    const char *
        *operand_groups; /* for each, the name of the option that started its group, or NULL */
    /* The rest is set only for commands that read logs. */
    unsigned read_flags;
    bool shows_interpreter;
    enum metric metric; /* its flag is among those */
    bool has_metric;    /* the user has chosen it */
    struct filter_argument *filters;
    size_t filter_count;
    const char **debug_dirs;
    size_t debug_dir_count;
    const char **perf_maps;
    size_t perf_map_count;
    const char *filter_text; /* the options that leave something out, as typed; or NULL */
};

struct command {
    const char *name;
    const char *summary;                  /* one line, for the list of commands */
    const char *usage;                    /* what follows "prof NAME" */
    const char *details;                  /* more paragraphs for --help; or NULL */
    const char *example;                  /* one or more lines */
    const struct command_option *options; /* ends with a NULL name; or NULL */
    bool reads_logs;                      /* it takes the filters, --inlines and --debug-dir */
    bool keeps_logged_names;              /* it names stripped functions only if asked to */
    bool folds_interpreter;               /* unless --interpreter is given */
    bool chooses_time;                    /* it refuses --from, --to and --wall */
    bool runs_program;                    /* options end at the first operand */
    int (*run)(const struct invocation *invocation); /* returns an exit status */
};

/* Parses `argv`, whose first element is the command's name, and runs the command. The caller
 * provides the pool. */
int command_main(const struct command *command, int argc, char **argv);

/* The value of the first filter of this kind, or NULL. */
const char *command_filter(const struct invocation *invocation, enum prof_filter kind);

/* A copy, in the pool, without the filters of this kind. */
struct invocation command_without(const struct invocation *invocation, enum prof_filter kind);

/* These parse the argument of `option`, and return an exit status, having said why. If `text` is
 * NULL, they leave the value as it is. */
int command_parse_number(const struct invocation *invocation, const char *option, const char *text,
                         unsigned long lowest, unsigned long highest, unsigned long *number);
int command_parse_duration(const struct invocation *invocation, const char *option,
                           const char *text, uint64_t lowest_ns, uint64_t highest_ns, uint64_t *ns);

#endif
