/* Where a view or an export goes: standard output, or the file that -o names. */
#ifndef PROF_COMMAND_OUTPUT_H
#define PROF_COMMAND_OUTPUT_H

#include "command/command.h"

#include <stdio.h>

struct output {
    FILE *file;
    const char *name;
    /* A regular file is written beside its place, so that a failure leaves the old one whole. */
    bool is_draft;
    const char *final_path;
};

/*
 * `path` is NULL or "-" for standard output. Refuses to overwrite one of the invocation's logs, and
 * to send binary data to a terminal. Returns an exit status, having said why.
 */
int output_open(struct output *output, const char *path, const struct invocation *invocation,
                bool is_binary);

/* Keeps the output if `status` is STATUS_DONE and all of it was written. Returns the new status. */
int output_close(struct output *output, int status);

/* Checks that standard output took all that it was given. A closed pipe is no failure. */
int output_finish_standard(int status);

#define OUTPUT_OPTION(variable)                                                                    \
    {                                                                                              \
        "output", 'o', "FILE", "write to FILE instead of standard output", &(variable), NULL       \
    }

#endif
