/* The prof program: finds the subcommand and runs it. */
#include "base/pool.h"
#include "command/command.h"
#include "command/message.h"
#include "command/output.h"
#include "command/suggest.h"

#include <stdio.h>
#include <string.h>

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL,
};

static void print_overview(FILE *out)
{
    fputs("Usage: prof COMMAND [OPTIONS]\n\n"
          "Records where a program spends its time, and shows it.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; commands[i]; i++) {
        fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\nA LOG to read is a file, a directory of segments, or - for standard input.\n"
          "A TIME is such as 500ms, 90s or 1h30m, and a SIZE such as 64K or 100M.\n"
          "\nExample:\n"
          "  prof record -- ./my-program\n"
          "  prof report prof.log\n\n"
          "'prof COMMAND --help' explains a command, and 'prof --version' prints the version.\n",
          out);
}

static int run_command(int argc, char **argv)
{
    struct suggestion suggestion = {.typed = argv[0]};
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(argv[0], commands[i]->name) == 0) {
            return command_main(commands[i], argc, argv);
        }
        suggestion_consider(&suggestion, commands[i]->name);
    }
    if (suggestion.best) {
        return usage_error(NULL, "there is no command '%s'; did you mean '%s'?", argv[0],
                           suggestion.best);
    }
    return usage_error(NULL, "there is no command '%s'", argv[0]);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    const char *word = argv[1];
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("prof " PROF_VERSION);
        return STATUS_DONE;
    }
    if (strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0 && strcmp(word, "help") != 0) {
        return run_command(argc - 1, argv + 1);
    }
    if (argc == 2) {
        print_overview(stdout);
        return STATUS_DONE;
    }
    char help_option[] = "--help";
    return run_command(2, (char *[]){argv[2], help_option, NULL});
}

struct program {
    int argc;
    char **argv;
    int status;
};

static void run_program(void *argument)
{
    struct program *program = argument;
    program->status = run(program->argc, program->argv);
}

int main(int argc, char **argv)
{
    struct program program = {argc, argv, STATUS_DONE};
    return output_finish_standard(pool_run(run_program, &program) ? program.status
                                                                  : fail_no_memory());
}
