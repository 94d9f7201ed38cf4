/* The frame of a command that reads logs and writes one output. */
#ifndef PROF_CLI_VIEW_H
#define PROF_CLI_VIEW_H

#include "command/command.h"

#include <stdio.h>

/* Returns an exit status, having said why. */
typedef int view_writer(const struct invocation *invocation, prof_reader *reader, FILE *out);

/* Opens the logs with `read_flags` and the output, runs `write`, and closes both. */
int view_run(const struct invocation *invocation, unsigned read_flags, const char *output_path,
             bool is_binary, view_writer *write);

#endif
