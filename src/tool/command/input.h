/* Opens logs as the command line asks. Each call returns an exit status, having said why. */
#ifndef PROF_COMMAND_INPUT_H
#define PROF_COMMAND_INPUT_H

#include "command/command.h"
#include "export/source.h"

/* A reader with the invocation's filters and `flags`, and no input yet. It prints its warnings.
 * Even after a failure, the first is the caller's to close. The pool closes the second. */
int input_new(const struct invocation *invocation, unsigned flags, prof_reader **reader);
int input_new_in_pool(const struct invocation *invocation, unsigned flags, prof_reader **reader);

/* Adds a file, a directory or "-". */
int input_add(prof_reader *reader, const char *log);

/* A reader in the pool, of all operands or else of prof.log. A long read shows its progress. */
int input_open(const struct invocation *invocation, unsigned flags, prof_reader **reader);

/* Loads a profile, which the pool frees; `group_by` may be NULL. */
int input_load(const struct invocation *invocation, prof_reader *reader, const char *group_by,
               prof_profile **profile);

/* For the argument of --source-dir, which may be NULL. */
int input_check_source_directory(const char *path);

/* After reading: fails unless some recording that was read has spans. */
int input_require_spans(const prof_reader *reader);

/* Whether --slower-than was given, and its time. */
bool input_slower_than(const struct invocation *invocation, uint64_t *ns);

/* Whether --region names this very region, or was not given. */
bool input_names_region(const struct invocation *invocation, const char *name);

/* The logs that input_open would read, in an array that ends with NULL. */
const char *const *input_logs(const struct invocation *invocation);

#endif
