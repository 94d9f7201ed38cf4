/* Opens logs as the command line asks. Each call returns an exit status, having said why. */
#ifndef PROF_COMMAND_INPUT_H
#define PROF_COMMAND_INPUT_H

#include "command/command.h"

/* A reader with the invocation's filters and `flags`, and no input yet. It prints its warnings. */
int input_new(const struct invocation *invocation, unsigned flags, prof_reader **reader);

/* Adds a file, a directory or "-". */
int input_add(prof_reader *reader, const char *log);

/* Both, for all operands, or for prof.log if there are none. A long read shows its progress. */
int input_open(const struct invocation *invocation, unsigned flags, prof_reader **reader);

/* Loads a profile from a reader; `group_by` may be NULL. */
int input_load(const struct invocation *invocation, prof_reader *reader, const char *group_by,
               prof_profile **profile);

/* Like prof_reader_next, but waits instead of returning PROF_NEXT_AGAIN. Prints no error. */
int input_next(prof_reader *reader, const struct prof_event **event);

/* The logs that input_open would read, in an array that ends with NULL. */
const char *const *input_logs(const struct invocation *invocation);

#endif
